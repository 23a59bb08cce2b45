# The parts of the recorder that need no hooks and no global session.
set(session_sources channel/arena.cpp channel/channel.cpp clock.cpp peak_detector.cpp channel/ring_writer.cpp sampled_blocks.cpp
    spike_meter.cpp)
list(TRANSFORM session_sources PREPEND ${PROJECT_SOURCE_DIR}/src/recorder/session/)
# The recorder is no unity build, so its files may repeat each other's private names.
set_source_files_properties(${session_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# It patches and runs functions of its own. tests/e2e/aarch64_patches.py does the like.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    set(patch_sources ${PROJECT_SOURCE_DIR}/src/recorder/linking/code_memory.cpp entry_patch_test.cpp)
endif()

memreel_test(collector
    SOURCES page_scanner_test.cpp rings_test.cpp scan_schedule_test.cpp scripted_rings_test.cpp worker_pool_test.cpp seccomp_filter_test.cpp
            ${session_sources}
            ${patch_sources} a64_test.cpp
            old_heap_test.cpp refusal_test.cpp python_test.cpp snapshot_test.cpp
    USES memreel_collector memreel_query)
