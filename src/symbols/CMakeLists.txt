memreel_library(symbols USES memreel_base absl::flat_hash_map absl::strings PkgConfig::deflate PkgConfig::dw PkgConfig::zstd ${IBERTY_LIBRARY})
