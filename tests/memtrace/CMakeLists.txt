memreel_test(memtrace SOURCES memtrace_test.cpp USES memreel_memtrace)
