memreel_library(store USES memreel_base memreel_model PkgConfig::zstd PkgConfig::xxhash)
