memreel_library(base SOURCES file.cpp output_file.cpp size.cpp text.cpp USES absl::strings fmt::fmt Threads::Threads)
