# What the commands share.
memreel_library(cli
    SOURCES
        completions.cpp format.cpp help.cpp manual.cpp overview.cpp parser.cpp query_heap.cpp terminal.cpp
        trace_argument.cpp
    USES memreel_memtrace memreel_query CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(memreel_cli PRIVATE MEMREEL_VERSION="${PROJECT_VERSION}")

add_subdirectory(report)

add_executable(memreel
    aot_command.cpp
    aot_listing.cpp
    browser.cpp
    check/budgets.cpp
    check/check_json.cpp
    check/check_text.cpp
    check/usage.cpp
    check_command.cpp
    commands.cpp
    diff_command.cpp
    events_command.cpp
    export_command.cpp
    generate_command.cpp
    import_command.cpp
    info_command.cpp
    listen_command.cpp
    listen_display.cpp
    lifetimes_command.cpp
    main.cpp
    map_command.cpp
    quantities.cpp
    processes_command.cpp
    record_command.cpp
    report_command.cpp
    resymbolize.cpp
    rss_command.cpp
    serving.cpp
    symbolize_command.cpp
    tree_command.cpp
    tree_text.cpp
    verify_command.cpp
    who_command.cpp
    wording.cpp
    view_command.cpp
)
target_link_libraries(memreel PRIVATE
    memreel_cli
    memreel_collector
    memreel_export
    memreel_mono
    memreel_net
    memreel_query
    memreel_report
    memreel_server
    memreel_symbols
)
