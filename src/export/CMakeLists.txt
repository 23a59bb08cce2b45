memreel_library(export
    SOURCES
        aot_profile.cpp csv_table.cpp folded.cpp formats.cpp gzip_writer.cpp massif.cpp pprof.cpp speedscope.cpp
        stable_ids.cpp tables.cpp
    USES memreel_memtrace memreel_mono memreel_query nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(memreel_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
