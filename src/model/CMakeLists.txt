memreel_library(model SOURCES catalog_builder.cpp note.cpp USES absl::flat_hash_map absl::btree)
