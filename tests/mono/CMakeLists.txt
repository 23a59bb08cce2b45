memreel_test(mono SOURCES aot_test.cpp USES memreel_mono)
