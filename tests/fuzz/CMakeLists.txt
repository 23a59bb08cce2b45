set(unwind ${PROJECT_SOURCE_DIR}/src/recorder/unwind)
memreel_library(fuzz_targets
    SOURCES
        chunk_target.cpp recorder_targets.cpp targets.cpp trace_targets.cpp ../store/imitated_rows.cpp ../store/random_events.cpp
        ${unwind}/dwarf_expression.cpp ${unwind}/eh_frame.cpp ${unwind}/stack_memory.cpp
    USES memreel_collector memreel_memtrace memreel_mono memreel_query)
target_include_directories(memreel_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
set_source_files_properties(${unwind}/dwarf_expression.cpp ${unwind}/eh_frame.cpp ${unwind}/stack_memory.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

memreel_test(fuzz SOURCES replay_test.cpp USES memreel_fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

# Only the `fuzz` preset, which uses clang, can link it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE memreel_fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
