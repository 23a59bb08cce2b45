memreel_library(model USES absl::flat_hash_map absl::btree)
