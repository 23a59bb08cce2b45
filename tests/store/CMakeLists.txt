memreel_test(store SOURCES damage_test.cpp latest_test.cpp parallel_test.cpp pipeline_test.cpp random_events.cpp round_trip_test.cpp sections_test.cpp USES memreel_ingest)
