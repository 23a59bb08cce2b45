memreel_library(export
    SOURCES
        aot_profile.cpp
        folded.cpp
        formats.cpp
    USES memreel_memtrace memreel_mono memreel_query)
