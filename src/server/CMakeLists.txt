# npm runs only when a file of the page has changed.
set(web ${PROJECT_SOURCE_DIR}/web)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${web}/src/*)
find_program(NODE_PROGRAM node REQUIRED)
add_custom_command(
    OUTPUT ${page}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-web-packages build
    COMMAND ${NODE_PROGRAM} build.mjs ${page}
    DEPENDS ${page_sources} ${web}/build.mjs ${web}/package-lock.json ${web}/tsconfig.json
    WORKING_DIRECTORY ${web}
    COMMENT "Building the viewer's page"
    VERBATIM)

memreel_sources(sources)
memreel_library(server
    SOURCES ${sources} ${page}
    USES memreel_net memreel_query  PkgConfig::microhttpd)
set_source_files_properties(${page} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
