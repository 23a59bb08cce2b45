memreel_library(base SOURCES file.cpp USES fmt::fmt Threads::Threads)
