memreel_library(base USES absl::strings fmt::fmt Threads::Threads)
target_link_libraries(memreel_base PRIVATE nlohmann_json::nlohmann_json)
