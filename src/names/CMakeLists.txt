memreel_library(names SOURCES pattern.cpp short_name.cpp wrappers.cpp)
