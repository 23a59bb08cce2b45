#pragma once

#include <cstddef>
#include <string>
#include <vector>

struct Shader {
    std::vector<std::byte> code;
};

// Compiles a shader the first time that it is asked for.
const Shader& shader_for(const std::string& material);
