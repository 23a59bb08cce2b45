memreel_library(query USES memreel_store memreel_names absl::strings)
