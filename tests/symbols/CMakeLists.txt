memreel_test(symbols SOURCES demangle_test.cpp module_symbols_test.cpp type_names_test.cpp USES memreel_symbols)
target_compile_definitions(symbols_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
