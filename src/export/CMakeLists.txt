memreel_library(export
    SOURCES
        folded.cpp
        formats.cpp
    USES memreel_query)
