memreel_library(base USES absl::strings fmt::fmt Threads::Threads)
