memreel_library(ingest USES memreel_store)
