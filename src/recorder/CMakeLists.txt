# Runs inside the user's program, so it takes nothing from it but libc, and is never sanitized.
memreel_sources(sources)
add_library(memreel_recorder SHARED ${sources})
target_include_directories(memreel_recorder PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(memreel_recorder PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -fno-plt
    -fvisibility=hidden -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(memreel_recorder PRIVATE -nodefaultlibs LINKER:-z,now,-z,defs,-z,nodelete)
target_link_libraries(memreel_recorder PRIVATE c gcc)
set_target_properties(memreel_recorder PROPERTIES OUTPUT_NAME memreel-recorder)
set_target_properties(memreel_recorder PROPERTIES UNITY_BUILD OFF)
# Or the compiler would turn their loops back into calls of themselves.
set_source_files_properties(linking/string_functions.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)
