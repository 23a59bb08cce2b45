memreel_library(store
    SOURCES
        append.cpp
        block_columns.cpp bytes.cpp census.cpp chunk.cpp chunk_encoder.cpp definitions.cpp file_storage.cpp
        frame_converter.cpp framing.cpp notes.cpp read_log.cpp region_tracker.cpp residency.cpp section_reader.cpp
        section_writer.cpp sink.cpp symbol_batch.cpp totals.cpp trace.cpp trace_writer.cpp verify.cpp
        write_queue.cpp
        managed_section.cpp
    USES memreel_base memreel_model PkgConfig::zstd PkgConfig::xxhash)
