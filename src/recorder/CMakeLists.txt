# The build ID covers the debug information, and must not depend on where the sources are.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)

# Runs inside the user's program, so it takes nothing from it but libc, and is never sanitized.
memreel_sources(sources)
# Of the folders in arch/, only this processor's is built.
list(FILTER sources EXCLUDE REGEX "/recorder/arch/[^/]+/[^/]+$")
file(GLOB arch_sources CONFIGURE_DEPENDS arch/${CMAKE_SYSTEM_PROCESSOR}/*.cpp)
include(arch/${CMAKE_SYSTEM_PROCESSOR}/options.cmake)
add_library(memreel_recorder SHARED ${sources} ${arch_sources})
target_include_directories(memreel_recorder PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(memreel_recorder PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -fno-plt
    -fvisibility=hidden -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(memreel_recorder PRIVATE -nodefaultlibs LINKER:-z,now,-z,defs,-z,nodelete)
target_link_libraries(memreel_recorder PRIVATE memreel_arch_options c gcc)
set_target_properties(memreel_recorder PROPERTIES OUTPUT_NAME memreel-recorder)
set_target_properties(memreel_recorder PROPERTIES UNITY_BUILD OFF)
# Otherwise the compiler would turn the loops of these functions into calls of the functions themselves.
set_source_files_properties(linking/string_functions.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)
# Moving the registers of a frame through vector registers would lengthen each step of a walk.
set_source_files_properties(unwind/unwinder.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
