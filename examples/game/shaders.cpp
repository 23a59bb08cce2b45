#include "shaders.hpp"

#include <memreel/memreel.h>

#include <memory>
#include <unordered_map>

constexpr size_t kShaderBytes = 8 << 10;

struct Renderer {
    std::unordered_map<std::string, std::unique_ptr<Shader>> shader_cache;
};

// It lives as long as the process, so that code in other destructors can still draw.
Renderer* g_renderer = new Renderer;

const Shader& shader_for(const std::string& material) {
    MEMREEL_SCOPE("component", "Shaders");
    std::unique_ptr<Shader>& shader = g_renderer->shader_cache[material];
    if (!shader) shader = std::make_unique<Shader>(Shader{std::vector<std::byte>(kShaderBytes)});
    return *shader;
}
