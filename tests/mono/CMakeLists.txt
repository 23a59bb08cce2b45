memreel_test(mono SOURCES aot_test.cpp managed_code_test.cpp USES memreel_collector memreel_mono)
