pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
memreel_library(mono USES memreel_base absl::flat_hash_map PkgConfig::pcre2)
