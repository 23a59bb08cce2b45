#include "collector/code/code_map.hpp"

#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <map>

#include "collector/proc.hpp"

namespace memreel::collector {

CodeMap::CodeMap(ingest::Ingest& ingest, Symbolizer& symbolizer, Source source)
    : ingest_(ingest),
      symbolizer_(symbolizer),
      source_(std::move(source)),
      opener_(source_.pid),
      perf_map_(source_.pid) {}

ModuleOpener::Opened CodeMap::open_binary(const LoadedModule& loaded) {
    if (loaded.module.path == source_.executable && source_.executable_file) {
        return {duplicate(*std::exchange(source_.executable_file, nullptr)), loaded.module.path};
    }
    return opener_.open(loaded.module, loaded.range);
}

void CodeMap::load(LoadedModule loaded) {
    std::string& path = loaded.module.path;
    path = std::string(absl::StripSuffix(path, " (deleted)"));
    if (path.empty() && loaded.is_executable) path = source_.executable;
    if (path == source_.recorder) return placements_.assign(loaded.range, {.is_recorder = true});

    // Two threads may announce the same module.
    const auto* present = placements_.containing(loaded.range.begin);
    const std::string announced_as = path + loaded.module.build_id;
    if (present != nullptr && present->range == loaded.range && present->value.announced_as == announced_as)
        return;
    ModuleOpener::Opened opened = open_binary(loaded);
    path = opened.path;
    const ModuleId id = ingest_.definitions().module(loaded.module);
    if (placements_.erase(loaded.range)) frames_.clear();
    placements_.assign(loaded.range, {id, loaded.module.base, false, announced_as});
    if (!binaries_.contains(id)) binaries_[id] = symbolizer_.binary(loaded.module, std::move(opened.file));
    ingest_.note({.kind = NoteKind::kModuleLoad,
                  .address = loaded.range.begin,
                  .size = loaded.range.size(),
                  .value = index_of(id)});
}

ModuleId CodeMap::define(const Module& module) {
    const ModuleId id = ingest_.definitions().module(module);
    if (!binaries_.contains(id)) binaries_[id] = symbolizer_.binary(module, open_binary({module}).file);
    return id;
}

const symbols::FrameTable& CodeMap::frame_table_at(uint64_t address) {
    static const symbols::FrameTable kNone;
    const auto* placed = placements_.containing(address);
    const auto binary = placed != nullptr ? binaries_.find(placed->value.module) : binaries_.end();
    return binary != binaries_.end() ? Symbolizer::frame_table(*binary->second) : kNone;
}

void CodeMap::unload(uint64_t begin) {
    const auto* present = placements_.containing(begin);
    if (present == nullptr) return;
    const auto [range, placement] = *present;
    placements_.erase(range);
    absl::erase_if(frames_, [range = range](const auto& frame) {
        return range.overlaps(Range::sized(frame.first - 1, 1));
    });
    ingest_.note({.kind = NoteKind::kModuleUnload,
                  .address = range.begin,
                  .size = range.size(),
                  .value = index_of(placement.module)});
}

std::optional<FrameId> CodeMap::add_frame(uint64_t return_address) {
    const auto* placed = placements_.containing(return_address - 1);
    // Not remembered, as a module may come to this address.
    if (placed == nullptr) return generated_frame(return_address);
    std::optional<FrameId>& frame = frames_[return_address];
    if (!placed->value.is_recorder) {
        frame = ingest_.definitions().frame(placed->value.module, return_address - placed->value.bias);
    }
    return frame;
}

FrameId CodeMap::generated_frame(uint64_t return_address) {
    if (const auto* known = generated_.containing(return_address - 1)) return known->value;
    CatalogBuilder& definitions = ingest_.definitions();
    const std::string* name = perf_map_.name_at(return_address - 1);
    if (name == nullptr) return definitions.frame(ModuleId::kNone, return_address);
    const auto [function, is_new] = perf_functions_.try_emplace(*name);
    if (is_new) {
        const ModuleId module = definitions.module({.path = "[jit]", .kind = ModuleKind::kGeneratedCode});
        function->second = definitions.frame(module, perf_functions_.size());
        perf_names_.frames.emplace_back(function->second, InlineChain{{*name}});
    }
    return function->second;
}

FrameId CodeMap::label(std::string_view name) {
    CatalogBuilder& definitions = ingest_.definitions();
    const size_t known_frames = definitions.catalog().frames.size();
    const FrameId frame = definitions.frame(
        definitions.module({.path = std::string(name), .kind = ModuleKind::kGeneratedCode}), 1);
    if (index_of(frame) >= known_frames)
        perf_names_.frames.emplace_back(frame, InlineChain{{std::string(name)}});
    return frame;
}

// A runtime may write its perf map late, or only as it exits.
void CodeMap::name_bare_frames() {
    perf_map_.rewind();
    const std::vector<Frame>& frames = ingest_.definitions().catalog().frames;
    for (size_t id = index_of(FrameId::kFirstReal); id < frames.size(); ++id) {
        if (frames[id].module != ModuleId::kNone) continue;
        if (const std::string* name = perf_map_.name_at(frames[id].offset - 1)) {
            perf_names_.frames.emplace_back(static_cast<FrameId>(id), InlineChain{{*name}});
        }
    }
}

void CodeMap::request_symbols() {
    ingest_.write_symbols(std::exchange(perf_names_, {}));
    const std::vector<Frame>& frames = ingest_.definitions().catalog().frames;
    std::map<ModuleId, std::vector<std::pair<FrameId, uint64_t>>> by_module;
    for (; frames_requested_ < frames.size(); ++frames_requested_) {
        const Frame& frame = frames[frames_requested_];
        if (!binaries_.contains(frame.module)) continue;
        by_module[frame.module].emplace_back(static_cast<FrameId>(frames_requested_), frame.offset);
    }
    std::vector<Symbolizer::Request> requests;
    requests.reserve(by_module.size());
    for (auto& [module, addresses] : by_module)
        requests.push_back({module, binaries_[module], std::move(addresses)});
    if (!requests.empty())
        coming_.push_back(symbolizer_.resolve(std::move(requests), source_.symbols_arrived));
}

bool CodeMap::update_symbols() {
    opener_.release_lasting();
    ingest_.write_symbols(std::exchange(perf_names_, {}));
    while (!coming_.empty() &&
           coming_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        ingest_.write_symbols(coming_.front().get());
        coming_.pop_front();
    }
    if (!coming_.empty()) return false;
    named_frames_ = frames_requested_;
    request_symbols();
    if (coming_.empty()) named_frames_ = frames_requested_;
    return coming_.empty();
}

void CodeMap::request_last_symbols() {
    name_bare_frames();
    request_symbols();
}

}  // namespace memreel::collector
