find_package(GTest REQUIRED)
include(GoogleTest)

memreel_precompile(memreel_test_headers
    HEADERS <gmock/gmock.h> <gtest/gtest.h> USES GTest::gmock GTest::gtest_main OPTIONS ${MEMREEL_TEST_OPTIONS})

# The test programs that `./dev sanitize-units` builds. Their tests have the label `library`.
add_custom_target(library_tests)

# memreel_test(NAME SOURCES file... [USES library...]) makes the GoogleTest program NAME_test.
function(memreel_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    add_executable(${name}_test ${arg_SOURCES})
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
    target_compile_options(${name}_test PRIVATE ${MEMREEL_TEST_OPTIONS})
    memreel_use_precompiled(${name}_test memreel_test_headers)
    # The front ends take almost half of the time of a build, and compute nothing.
    if(memreel_cli IN_LIST arg_USES OR memreel_server IN_LIST arg_USES)
        set(label front_end)
    else()
        set(label library)
        add_dependencies(library_tests ${name}_test)
    endif()
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${label})
endfunction()

add_subdirectory(cli)
add_subdirectory(collector)
add_subdirectory(fuzz)
add_subdirectory(ingest)
add_subdirectory(memtrace)
add_subdirectory(mono)
add_subdirectory(names)
add_subdirectory(net)
add_subdirectory(query)
add_subdirectory(recorder)
add_subdirectory(sql)
add_subdirectory(store)
add_subdirectory(symbols)
add_subdirectory(e2e)
add_subdirectory(targets)
add_subdirectory(viewer)
