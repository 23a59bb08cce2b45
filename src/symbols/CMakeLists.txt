memreel_library(symbols USES memreel_base absl::flat_hash_map absl::strings PkgConfig::deflate PkgConfig::dw PkgConfig::lzma PkgConfig::zstd ${IBERTY_LIBRARY})
