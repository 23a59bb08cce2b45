#pragma once

#include <functional>

#include "collector/image/fork_points.hpp"
#include "collector/managed/managed_translator.hpp"
#include "collector/rings/clock.hpp"
#include "collector/rings/ring_merger.hpp"
#include "collector/translate/thread_state.hpp"

namespace memreel::collector {

// Turns the ordered records of one image into events.
class Translator {
public:
    // What a record means beyond its own trace.
    struct Listener {
        std::function<void(uint64_t serial, ForkPoint)> forked;
        std::function<void(const std::string& path, ring::SkipReason)> runs_program;
    };

    // `inherited` is given for a forked child.
    Translator(ingest::Ingest& ingest, CodeMap& code, const RingMerger& merger, const Clock& clock,
               std::optional<ForkPoint> inherited, Listener listener);

    void translate(std::span<const RecordView> batch);

    void finish(const ring::Options& options) {
        if (!is_forked_) managed_.finish(options.mono);
    }

    const Landmarks& landmarks() const { return landmarks_; }
    uint64_t marks() const { return marks_; }

private:
    // A realloc between its intent and its result.
    struct Reallocation {
        enum class State : uint8_t { kNone, kPending, kApplied, kReleased };

        State state = State::kNone;
        uint64_t old_address = 0;
        RecordView intent{};
    };
    struct Thread : ThreadState {
        Reallocation reallocation;
        Step remap_intent = 0;
        uint64_t malloc_window = 0;
    };
    struct NamedHeap {
        std::string name;
        ingest::LiveHeap* heap = nullptr;  // an inherited one is opened on first use
    };

    void stamp(const RecordView& record) {
        ingest_.at(clock_.time_of(record.clock()), threads_[record.ring].id());
    }
    SiteId site_of(const RecordView& record, HeapId heap) {
        return threads_[record.ring].site(record.stack(), heap, ingest_.definitions());
    }
    StackId stack_of(const RecordView& record) { return threads_[record.ring].stack(record.stack()); }

    // translator.cpp: the malloc heap
    void prefetch(std::span<const RecordView> records);
    void translate_prefetched(std::span<const RecordView> records);
    void add_malloc_window(uint64_t window);
    void finish_reallocation(const RecordView& result);
    void settle_reallocation_of(uint64_t address, const RecordView& next_owner);

    // translate_process.cpp
    void translate_process(const RecordView& record);
    ForkPoint fork_point(const Thread& thread);

    // translate_mappings.cpp
    void translate_mapping(const RecordView& record);

    // translate_api.cpp: the calls of memreel.h
    void translate_api(const RecordView& record);
    void translate_heap(const RecordView& record);
    ingest::LiveHeap* find_heap(uint64_t handle);

    ingest::Ingest& ingest_;
    CodeMap& code_;
    const RingMerger& merger_;
    const Clock& clock_;
    Listener listener_;
    ingest::LiveHeap& malloc_;
    ManagedTranslator managed_{ingest_, code_};
    std::vector<Thread> threads_;  // by ring
    size_t pending_reallocations_ = 0;
    absl::flat_hash_map<uint64_t, NamedHeap> heaps_;
    std::array<uint64_t, 64> recent_pages_{};
    Landmarks landmarks_;
    uint64_t marks_ = 0;
    uint64_t inherited_bytes_ = 0;
    ScopeId inherited_scope_{};
    bool is_forked_ = false;
    bool knows_all_heaps_ = true;
};

}  // namespace memreel::collector
