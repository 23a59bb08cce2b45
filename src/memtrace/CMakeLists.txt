memreel_library(memtrace USES memreel_ingest memreel_query memreel_symbols absl::flat_hash_set absl::node_hash_map absl::strings)
