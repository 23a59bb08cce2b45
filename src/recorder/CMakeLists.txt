# Runs inside the user's program, so it takes nothing from it but libc, and is never sanitized.
add_library(memreel_recorder SHARED
    announce.cpp api_hooks.cpp connection.cpp cross_check.cpp dwarf_expression.cpp dynamic_symbols.cpp
    eh_frame.cpp entry.cpp environment.cpp exec_hooks.cpp extension_hooks.cpp fall_meter.cpp last_sample.cpp
    libc_functions.cpp libc_redirect.cpp loaded_module.cpp malloc_hooks.cpp mapping_hooks.cpp modules.cpp
    mono_hooks.cpp mono_launch.cpp new_hooks.cpp next.cpp prctl_hooks.cpp process_hooks.cpp ring_writer.cpp
    rule_cache.cpp sampled_blocks.cpp sandbox.cpp seccomp_filter.cpp session.cpp slow_unwinder.cpp
    stack_table.cpp string_functions.cpp thread.cpp unwinder.cpp)
target_include_directories(memreel_recorder PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(memreel_recorder PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -fno-plt
    -fvisibility=hidden -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(memreel_recorder PRIVATE -nodefaultlibs LINKER:-z,now,-z,defs,-z,nodelete)
target_link_libraries(memreel_recorder PRIVATE c gcc)
set_target_properties(memreel_recorder PROPERTIES OUTPUT_NAME memreel-recorder)
set_target_properties(memreel_recorder PROPERTIES UNITY_BUILD OFF)
# Or the compiler would turn their loops back into calls of themselves.
set_source_files_properties(string_functions.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)
