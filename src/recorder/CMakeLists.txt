# The build ID covers the debug information, and must not depend on where the sources are.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)

# Runs inside the user's program, so it takes nothing from it but libc, and is never sanitized.
memreel_sources(sources)
# Of the folders in arch/, only this processor's is built.
list(FILTER sources EXCLUDE REGEX "/recorder/arch/[^/]+/[^/]+$")
file(GLOB arch_sources CONFIGURE_DEPENDS arch/${CMAKE_SYSTEM_PROCESSOR}/*.cpp)
include(arch/${CMAKE_SYSTEM_PROCESSOR}/options.cmake)

# The library and the archive for static programs share most objects. These are the rest.
file(GLOB static_sources CONFIGURE_DEPENDS static/*.cpp)
set(dynamic_sources
    arch/${CMAKE_SYSTEM_PROCESSOR}/errand_entry.cpp attach/errand.cpp attach/tasks.cpp hooks/alias_hooks.cpp
    hooks/frame_hooks.cpp hooks/new_hooks.cpp hooks/start_hook.cpp linking/dynamic_linkage.cpp
    linking/dynamic_symbols.cpp runtimes/mono_hooks.cpp runtimes/mono_launch.cpp)
list(TRANSFORM dynamic_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(APPEND sources ${arch_sources})
list(REMOVE_ITEM sources ${static_sources} ${dynamic_sources})

add_library(memreel_recorder_common OBJECT ${sources})
add_library(memreel_recorder_static OBJECT ${static_sources})
add_library(memreel_recorder SHARED ${dynamic_sources} $<TARGET_OBJECTS:memreel_recorder_common>)
foreach(target memreel_recorder_common memreel_recorder_static memreel_recorder)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_compile_options(${target} PRIVATE
        -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -fno-plt
        -fvisibility=hidden -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS
        # Vector registers would lengthen each hook, and keep addresses that then hide leaks.
        -fno-tree-slp-vectorize
        # Such a symbol could not be made local to the archive's object.
        $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    target_link_libraries(${target} PRIVATE memreel_arch_options)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
endforeach()
target_link_options(memreel_recorder PRIVATE -nodefaultlibs LINKER:-z,now,-z,defs,-z,nodelete)
target_link_libraries(memreel_recorder PRIVATE c gcc)
set_target_properties(memreel_recorder PROPERTIES OUTPUT_NAME memreel-recorder)

set(objects $<TARGET_OBJECTS:memreel_recorder_common> $<TARGET_OBJECTS:memreel_recorder_static>)
set(archive_files libmemreel-recorder.a static.options)
list(TRANSFORM archive_files PREPEND ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/)
add_custom_command(OUTPUT ${archive_files}
    COMMAND ${CMAKE_COMMAND} -E env
        CXX=${CMAKE_CXX_COMPILER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY} AR=${CMAKE_AR}
        ${CMAKE_CURRENT_SOURCE_DIR}/static/make_archive.sh ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${objects}
    DEPENDS static/make_archive.sh static/recorder.ld memreel_recorder_common memreel_recorder_static ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(memreel_recorder_archive DEPENDS ${archive_files})
add_dependencies(memreel_recorder memreel_recorder_archive)

# Otherwise the compiler would turn the loops of these functions into calls of the functions themselves.
set_source_files_properties(linking/string_functions.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)
