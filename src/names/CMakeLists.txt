memreel_library(names SOURCES origin.cpp pattern.cpp short_name.cpp wrappers.cpp)
