#include "memtrace/export/export_tables.hpp"

#include <absl/container/flat_hash_set.h>

#include "memtrace/file/file_layout.hpp"

namespace memreel::memtrace {
namespace {

// Made-up addresses start here, where no real program has code.
constexpr uint64_t kMovedModules = 0xfd00'0000'0000'0000;
constexpr uint64_t kMadeUpFrames = 0xfe00'0000'0000'0000;
constexpr int kLevelBits = 16;

void grow(uint64_t& table_bytes, uint64_t data_bytes, std::string_view what) {
    table_bytes += sizeof(TableEntry) + data_bytes;
    if (table_bytes > UINT32_MAX) {
        throw Error(
            "the {} of this trace take over 4 GiB, which the 32-bit offsets of an .mtrace file cannot "
            "reach: export it in another format",
            what);
    }
}

}  // namespace

ExportTables::ExportTables(const store::Trace& trace)
    : catalog_(trace.catalog()),
      frames_(trace.frames()),
      depths_(catalog_.stacks.size()),
      stack_indices_(catalog_.stacks.size(), kNoIndex) {
    place_modules();
    for (size_t stack = 1; stack < depths_.size(); ++stack) {
        const auto [caller, frame] = catalog_.stacks[stack];
        depths_[stack] = depths_[index_of(caller)] + frames_.locations(frame).size();
    }
}

void ExportTables::place_modules() {
    std::vector<Module> modules(frames_.modules().begin(), frames_.modules().end());
    for (const auto [module, offset] : catalog_.frames) {
        if (index_of(module) >= modules.size()) continue;
        uint64_t& size = modules[index_of(module)].size;
        size = std::max(size, offset + 1);
    }
    bases_.resize(modules.size());
    RangeMap<bool> taken;
    uint64_t next_free = kMovedModules;
    for (size_t id = 1; id < modules.size(); ++id) {
        Module& module = modules[id];
        if (!taken.overlapping(Range::sized(module.base, module.size)).empty()) {
            module.base = std::exchange(next_free, next_free + module.size);
        }
        taken.assign(Range::sized(module.base, module.size), true);
        bases_[id] = module.base;
        modules_.push_back({std::move(module.path), module.base, module.size});
    }
}

uint64_t ExportTables::address_of(FrameId frame, size_t level) const {
    const auto [module, offset] = catalog_[frame];
    if (level == 0 && frame >= FrameId::kFirstReal && index_of(module) < bases_.size())
        return bases_[index_of(module)] + offset;
    return kMadeUpFrames + (index_of(frame) << kLevelBits) + level;
}

uint32_t ExportTables::string(std::string_view text) {
    if (const auto found = string_indices_.find(text); found != string_indices_.end()) return found->second;
    grow(string_bytes_, text.size(), "names");
    const auto index = static_cast<uint32_t>(strings_.size());
    string_indices_.emplace(strings_.emplace_back(text), index);
    return index;
}

uint32_t ExportTables::stack(StackId stack) {
    uint32_t& index = stack_indices_[index_of(stack)];
    if (index == kNoIndex) {
        grow(stack_bytes_, length_of(stack) * sizeof(uint64_t), "stacks");
        index = static_cast<uint32_t>(stacks_.size());
        stacks_.push_back(stack);
    }
    return index;
}

void ExportTables::write_strings(ByteOutput& out) const {
    auto offset = static_cast<uint32_t>(strings_.size() * sizeof(TableEntry));
    for (const std::string& text : strings_) {
        out.put<TableEntry>({offset, static_cast<uint32_t>(text.size())});
        offset += text.size();
    }
    for (const std::string& text : strings_) out.put_bytes(text);
}

void ExportTables::write_stacks(ByteOutput& out) const {
    auto offset = static_cast<uint32_t>(stacks_.size() * sizeof(TableEntry));
    for (const StackId stack : stacks_) {
        out.put<TableEntry>({offset, static_cast<uint32_t>(length_of(stack))});
        offset += length_of(stack) * sizeof(uint64_t);
    }
    for (StackId stack : stacks_) {
        if (stack == StackId::kEmpty) out.put<uint64_t>(kNoStackAddress);
        for (; stack != StackId::kEmpty; stack = catalog_[stack].caller) {
            const FrameId frame = catalog_[stack].frame;
            for (size_t level = frames_.locations(frame).size(); level-- > 0;)
                out.put<uint64_t>(address_of(frame, level));
        }
    }
}

std::vector<std::pair<uint64_t, const store::Location*>> ExportTables::addresses() const {
    std::vector<std::pair<uint64_t, const store::Location*>> found;
    absl::flat_hash_set<uint64_t> listed;
    std::vector<bool> visited(catalog_.stacks.size());
    for (StackId stack : stacks_) {
        if (stack == StackId::kEmpty) found.emplace_back(kNoStackAddress, nullptr);
        for (; stack != StackId::kEmpty && !visited[index_of(stack)]; stack = catalog_[stack].caller) {
            visited[index_of(stack)] = true;
            const FrameId frame = catalog_[stack].frame;
            const bool named = frames_.has_symbol(frame) || frame < FrameId::kFirstReal;
            const std::span<const store::Location> locations = frames_.locations(frame);
            for (size_t level = locations.size(); level-- > 0;) {
                const uint64_t address = address_of(frame, level);
                if (listed.insert(address).second)
                    found.emplace_back(address, named ? &locations[level] : nullptr);
            }
        }
    }
    return found;
}

}  // namespace memreel::memtrace
