#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memreel::collector {

// The classes and functions of a Python source file, and how they nest. Before 3.11 a code object knows only
// its bare name, such as `read`, and this gives it the qualified one, `Loader.read`.
class SourceOutline {
public:
    SourceOutline() = default;
    // Takes any bytes.
    explicit SourceOutline(std::string_view source);

    // For the code object with this name and first line. It stays bare if the source has no such definition
    // there, as when the file has changed since.
    std::string qualified_name(std::string_view name, uint32_t first_line) const;

private:
    static constexpr uint32_t kNone = UINT32_MAX;

    struct Definition {
        std::string name;
        bool is_class;
        size_t indent;
        uint32_t outer;
        uint32_t first_line;  // that of its first decorator
        uint32_t last_line;
    };

    std::string prefix_within(uint32_t definition) const;

    std::vector<Definition> definitions_;  // in the order of their lines
};

}  // namespace memreel::collector
