#pragma once

#include "base/json.hpp"
#include "query/graph/snapshot_choice.hpp"
#include "query/seek/progress.hpp"

namespace memreel::query {

struct WasteQuestion {
    std::optional<std::string> at;  // by default the largest snapshot
    std::string heap;
    std::vector<std::string> wrappers;
};

// The first three are memory that is held at the snapshot. The last two are work over the whole run.
enum class WasteKind : uint8_t { kDuplicate, kUnused, kRounding, kGrowth, kTemporary };
constexpr bool is_work(WasteKind kind) { return kind >= WasteKind::kGrowth; }
std::string_view name_of(WasteKind kind);

// What one line of code wastes, as called from one function.
struct WasteFinding {
    WasteKind kind{};
    HeapId heap{};
    StackId stack{};     // of those that lead there, the one that wastes most
    uint64_t bytes = 0;  // that would be saved, or not be copied or allocated
    uint64_t count = 0;
    std::string evidence;
    std::string remedy;
};

struct Waste {
    ChosenSnapshot chosen;
    std::vector<WasteFinding> findings;  // largest first
};

// Replays the whole trace, and reads one snapshot.
Waste find_waste(const store::Trace& trace, const WasteQuestion& question, const Progress& progress = {});

Json to_json(const store::Trace& trace, const WasteQuestion& question, const Waste& waste);

}  // namespace memreel::query
