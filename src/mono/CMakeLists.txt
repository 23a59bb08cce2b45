pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
memreel_library(mono
    SOURCES aot_format.cpp aot_merge.cpp aot_names.cpp aot_selection.cpp aot_source.cpp regex.cpp
    USES memreel_base absl::flat_hash_map PkgConfig::pcre2)
