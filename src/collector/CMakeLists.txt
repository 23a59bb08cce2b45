memreel_library(collector
    SOURCES clock.cpp code_map.cpp handshake.cpp image.cpp launcher.cpp preload.cpp proc.cpp process_tree.cpp
            record.cpp ring_merger.cpp shared_rings.cpp signals.cpp supervisor.cpp symbolizer.cpp
            thread_state.cpp trace_files.cpp translate_api.cpp translate_process.cpp translator.cpp
            unrecordable.cpp
    USES memreel_ingest memreel_symbols absl::strings)
add_dependencies(memreel_collector memreel_recorder)
