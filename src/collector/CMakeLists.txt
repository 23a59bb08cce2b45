memreel_library(collector USES memreel_ingest memreel_names memreel_symbols absl::strings PkgConfig::capstone)
add_dependencies(memreel_collector memreel_recorder memreel_mono_module)
# Its flattened loop would take in every rare path of its batch.
set_source_files_properties(translate/translator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
