memreel_library(collector
    SOURCES clock.cpp code_map.cpp collection.cpp handshake.cpp image.cpp launcher.cpp level_log.cpp
            page_scanner.cpp perf_map.cpp preload.cpp proc.cpp process_tree.cpp record.cpp recording_context.cpp
            resident_areas.cpp ring_merger.cpp shared_rings.cpp signals.cpp supervisor.cpp symbolizer.cpp
            thread_state.cpp trace_files.cpp translate_api.cpp translate_mappings.cpp
            translate_process.cpp translator.cpp unrecordable.cpp
            managed_heap.cpp managed_metadata.cpp translate_managed.cpp
    USES memreel_ingest memreel_symbols absl::strings)
add_dependencies(memreel_collector memreel_recorder memreel_mono_module)
# Its flattened loop would take in every rare path of its batch.
set_source_files_properties(translator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
