memreel_test(ingest SOURCES ingest_test.cpp live_table_test.cpp USES memreel_ingest)
