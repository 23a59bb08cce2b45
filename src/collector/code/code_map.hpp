#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "collector/code/module_opener.hpp"
#include "collector/code/perf_map.hpp"
#include "collector/code/symbolizer.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

// What the recorder says of a module.
struct LoadedModule {
    Module module;
    Range range;
    bool is_executable = false;
};

// The code of one image: turns addresses into frames, and gets those their symbols.
class CodeMap {
public:
    struct Source {
        uint32_t pid = 0;
        std::string executable;
        std::shared_ptr<const Descriptor> executable_file;
        std::string recorder;                   // as the loader knows it
        std::function<void()> symbols_arrived;  // called on another thread, if given
    };

    CodeMap(ingest::Ingest& ingest, Symbolizer& symbolizer, Source source);

    void load(LoadedModule loaded);
    // For the stacks of blocks that a forked child has inherited. No event.
    ModuleId define(const Module& module);
    void unload(uint64_t begin);
    // Opens a library's file at once, in case the program deletes it before the module is announced.
    void hold_library(uint64_t bias, const std::string& path) { opener_.hold(bias, path); }
    // Of the module at this address.
    const symbols::FrameTable& frame_table_at(uint64_t address);
    // Code that a runtime has generated: all its addresses are one frame.
    void add_generated(Range range, FrameId frame) { generated_.assign(range, frame); }
    // A frame that is no code, in a module of the same name, such as kBeforeAttach.
    FrameId label(std::string_view name);
    void remove_generated(Range range) { generated_.erase(range); }
    // For a frame that a runtime names, and that has no symbol to look up.
    void name_frame(FrameId frame, SourceLocation location) {
        perf_names_.frames.emplace_back(frame, InlineChain{std::move(location)});
    }
    // Whether this is generated code whose name in the perf map begins so.
    bool is_generated_as(std::string_view prefix, uint64_t return_address) {
        if (placements_.containing(return_address - 1) != nullptr) return false;
        const std::string* name = perf_map_.name_at(return_address - 1);
        return name != nullptr && name->starts_with(prefix);
    }
    uint32_t pid() const { return source_.pid; }

    // None for the recorder's own code, which is no part of the program's stacks.
    std::optional<FrameId> frame_at(uint64_t return_address) {
        const auto known = frames_.find(return_address);
        return known != frames_.end() ? known->second : add_frame(return_address);
    }

    // Asks for the symbols of new frames, and writes those that have arrived. Returns whether all have.
    bool update_symbols();
    // The frames with lower ids have had their symbols written.
    size_t named_frames() const { return named_frames_; }
    // For the end of the trace.
    void request_last_symbols();

private:
    struct Placement {
        ModuleId module;
        uint64_t bias;
        bool is_recorder;
        std::string announced_as;  // path and build id
    };

    std::optional<FrameId> add_frame(uint64_t return_address);
    FrameId generated_frame(uint64_t return_address);
    void name_bare_frames();
    ModuleOpener::Opened open_binary(const LoadedModule& loaded);
    void request_symbols();

    ingest::Ingest& ingest_;
    Symbolizer& symbolizer_;
    Source source_;
    ModuleOpener opener_;
    RangeMap<Placement> placements_;
    RangeMap<FrameId> generated_;
    PerfMapFile perf_map_;
    absl::flat_hash_map<std::string, FrameId> perf_functions_;
    store::SymbolBatch perf_names_;  // not yet written
    absl::flat_hash_map<uint64_t, std::optional<FrameId>> frames_;
    absl::flat_hash_map<ModuleId, std::shared_ptr<Symbolizer::Binary>> binaries_;
    size_t frames_requested_ = index_of(FrameId::kFirstReal);
    size_t named_frames_ = frames_requested_;
    std::deque<std::future<store::SymbolBatch>> coming_;
};

}  // namespace memreel::collector
