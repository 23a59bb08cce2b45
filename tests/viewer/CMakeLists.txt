memreel_test(viewer SOURCES queries_test.cpp ../store/random_events.cpp USES memreel_ingest memreel_query)

foreach(name api model browser)
    add_test(NAME viewer.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/run-web tests/${name}.test.ts)
    set_tests_properties(viewer.${name} PROPERTIES COST 20 ENVIRONMENT
        "MEMREEL=${PROJECT_BINARY_DIR}/bin/memreel;MEMREEL_GAME=${PROJECT_BINARY_DIR}/examples/game")
endforeach()
