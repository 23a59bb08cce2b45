memreel_library(export USES memreel_memtrace memreel_mono memreel_query  ZLIB::ZLIB)
target_include_directories(memreel_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
