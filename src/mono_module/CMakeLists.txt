# Runs inside the user's program, like the recorder. It needs no part of Mono to be built.
add_library(memreel_mono_module MODULE code.cpp metadata.cpp mono_api.cpp objects.cpp start.cpp)
target_include_directories(memreel_mono_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(memreel_mono_module PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
    -fvisibility=hidden -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
target_link_options(memreel_mono_module PRIVATE -nodefaultlibs LINKER:-z,now,-z,defs,-z,nodelete)
target_link_libraries(memreel_mono_module PRIVATE memreel_arch_options c gcc)
set_target_properties(memreel_mono_module PROPERTIES OUTPUT_NAME memreel-mono)
