memreel_test(names SOURCES names_test.cpp USES memreel_names)
