memreel_library(ingest SOURCES address_space.cpp ingest.cpp live_table.cpp USES memreel_store)
