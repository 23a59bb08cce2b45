memreel_library(query USES memreel_store memreel_names memreel_symbols absl::strings absl::time)
