memreel_test(ingest SOURCES ingest_test.cpp USES memreel_ingest)
