memreel_test(net SOURCES net_test.cpp USES memreel_net)
