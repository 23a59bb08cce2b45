#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "query/address/address_window.hpp"
#include "query/seek/cursor.hpp"

namespace memreel::query {

// A stretch of addresses at one moment.
struct PlaceQuestion {
    std::string at = "peak";
    std::string heap;
    std::optional<std::string>
        owner;        // whose blocks to show, if not those of `heap`; `peak` stays that of `heap`
    Range addresses;  // not empty
};

struct WindowQuestion {
    enum class Colouring : uint8_t { kSite, kScope, kAge };

    PlaceQuestion place;
    size_t max_cells = 1;
    size_t max_blocks = 0;  // with more blocks than this, the picture has only cells
    Colouring colouring = Colouring::kSite;
    std::vector<std::string> wrappers;
    size_t callers = 1;  // how many functions tell the colours of sites apart
};

// The live blocks of a window, each with the number of a colour.
struct WindowPicture {
    // By age, a colour is the share of the rows so far that came before the block: from 0 to kAges - 1.
    static constexpr size_t kAges = 16;
    // Otherwise it is a position in the legend. Whatever has no room there gets the colour kMaxLegend.
    static constexpr size_t kMaxLegend = 200;

    struct LegendEntry {
        SiteId example{};  // one of the sites that have this colour
        uint64_t bytes = 0;
    };

    // The cells whose middle is resident, at the sample that is nearest to the moment.
    struct ResidentCells {
        Ticks time = 0;
        std::vector<std::pair<size_t, size_t>> runs;  // the first cell, and how many
    };

    Moment at;
    AddressWindow window;
    uint64_t live_bytes = 0;
    std::vector<LegendEntry> legend;  // the largest first
    std::vector<size_t> block_colours;
    std::vector<size_t> cell_colours;
    std::optional<ResidentCells> resident;
};

WindowPicture picture_of(const store::Trace& trace, const WindowQuestion& question,
                         const Progress& progress = {});

struct BlockDetails {
    Block block;
    Stamp allocated;
    // Its thread, its class and the scopes in force, each as a kind and a text.
    std::vector<std::pair<std::string_view, std::string_view>> labels;
};

// The live block that has the most bytes in the place, if any has one.
std::optional<BlockDetails> block_at(const store::Trace& trace, const PlaceQuestion& question,
                                     const Progress& progress = {});

}  // namespace memreel::query
