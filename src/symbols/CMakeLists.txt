memreel_library(symbols
    SOURCES debug_info.cpp debug_sections.cpp demangle.cpp elf_file.cpp file_search.cpp line_table.cpp
            module_symbols.cpp pe_file.cpp pe_search.cpp pe_symbols.cpp scopes.cpp symbol_table.cpp
    USES memreel_base absl::flat_hash_map absl::strings PkgConfig::deflate PkgConfig::dw PkgConfig::zstd ${IBERTY_LIBRARY})
