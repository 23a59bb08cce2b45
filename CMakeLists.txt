cmake_minimum_required(VERSION 3.25)
project(memreel VERSION 0.1.0 DESCRIPTION "A time-travel memory profiler" LANGUAGES C CXX)

set(MEMREEL_SANITIZE "" CACHE STRING "Sanitizers for all but the recorder, as -fsanitize takes them")
set(MEMREEL_SANITIZE_OPTIONS "" CACHE STRING "Further compiler options for what is sanitized")
set(MEMREEL_TEST_OPTIONS "" CACHE STRING "Further compiler options for the unit tests' own code")
option(MEMREEL_TESTS "Build the tests" ON)
# Off by default, since each new compiler brings new warnings.
option(MEMREEL_WERROR "Treat warnings as errors" OFF)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

memreel_precompile(memreel_headers)

# Each folder may depend only on those before it.
add_subdirectory(src/base)
add_subdirectory(src/names)
add_subdirectory(src/symbols)
add_subdirectory(src/model)
add_subdirectory(src/store)
add_subdirectory(src/ingest)
add_subdirectory(src/query)
add_subdirectory(src/sql)
add_subdirectory(src/mono)
add_subdirectory(src/memtrace)
add_subdirectory(src/resymbolize)
add_subdirectory(src/export)
add_subdirectory(src/recorder)
add_subdirectory(src/mono_module)
add_subdirectory(src/collector)
add_subdirectory(src/net)
add_subdirectory(src/server)
add_subdirectory(src/cli)
add_subdirectory(src/dist)
add_subdirectory(examples/game examples/game.dir)

include(cmake/install.cmake)

if(MEMREEL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
