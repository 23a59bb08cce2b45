#include "export/formats.hpp"

#include "export/folded.hpp"

namespace memreel {

std::span<const ExportFormat> export_formats() {
    static constexpr ExportFormat kFormats[] = {
        {.name = "folded", .write = write_folded},
    };
    return kFormats;
}

}  // namespace memreel
