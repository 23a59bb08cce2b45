add_executable(game allocators.cpp assets.cpp level.cpp main.cpp quests.cpp shaders.cpp)
target_include_directories(game PRIVATE ${PROJECT_SOURCE_DIR}/include)
# With file and line, and with every call and allocation of the source kept.
target_compile_options(game PRIVATE -O1 -g -fno-builtin -fno-optimize-sibling-calls)
set_target_properties(game PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
