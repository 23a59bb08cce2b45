memreel_test(collector
    SOURCES page_scanner_test.cpp rings_test.cpp sampling_test.cpp
            ${PROJECT_SOURCE_DIR}/src/recorder/fall_meter.cpp ${PROJECT_SOURCE_DIR}/src/recorder/ring_writer.cpp
    USES memreel_collector)
