memreel_library(ingest SOURCES address_space.cpp ingest.cpp live_table.cpp memory_estimate.cpp USES memreel_store)
