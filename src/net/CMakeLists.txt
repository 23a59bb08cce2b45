memreel_library(net USES memreel_memtrace)
