# All but main() is a library, so that tests can link it.
memreel_sources(sources)
list(FILTER sources EXCLUDE REGEX "/main[.]cpp$")
memreel_library(cli
    SOURCES ${sources}
    USES memreel_collector memreel_export memreel_resymbolize memreel_server memreel_sql absl::time CLI11::CLI11)
target_link_libraries(memreel_cli PRIVATE ${ncurses_LINK_LIBRARIES})
# curses.h defines macros with everyday names, such as OK and LINES.
set_source_files_properties(top/screen.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(memreel_cli PRIVATE MEMREEL_VERSION="${PROJECT_VERSION}")

add_executable(memreel main.cpp)
target_link_libraries(memreel PRIVATE memreel_cli)
