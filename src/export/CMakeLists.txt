memreel_library(export
    SOURCES
        folded.cpp
        formats.cpp
    USES memreel_memtrace memreel_query)
