memreel_test(cli SOURCES front_end_test.cpp report_test.cpp USES memreel_cli)
