memreel_test(collector
    SOURCES page_scanner_test.cpp rings_test.cpp scan_schedule_test.cpp seccomp_filter_test.cpp
            ${PROJECT_SOURCE_DIR}/src/recorder/session/peak_detector.cpp ${PROJECT_SOURCE_DIR}/src/recorder/session/ring_writer.cpp
            ${PROJECT_SOURCE_DIR}/src/recorder/sandbox/seccomp_filter.cpp
    USES memreel_collector)
