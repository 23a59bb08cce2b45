memreel_library(memtrace
    SOURCES
        client_executable.cpp
        client_heaps.cpp export.cpp export_records.cpp export_tables.cpp exported_heaps.cpp file_layout.cpp
        footer.cpp import.cpp import_mtrace.cpp protocol.cpp record_reader.cpp record_writer.cpp replay.cpp
        stream_decoder.cpp stream_importer.cpp table_reader.cpp
    USES memreel_ingest memreel_query memreel_symbols absl::flat_hash_set absl::node_hash_map absl::strings)
