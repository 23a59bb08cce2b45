#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "collector/code/code_map.hpp"
#include "collector/rings/record_view.hpp"

namespace memreel::collector {

// A realloc between its intent and its result. See MallocTranslator.
struct Reallocation {
    enum class State : uint8_t { kNone, kPending, kApplied, kOldBlockEnded };

    State state = State::kNone;
    uint64_t old_address = 0;
    RecordView intent{};
};

// What the records of one ring mean: the stacks that it has defined, and who is writing to it.
class ThreadState {
public:
    ThreadId id() const { return id_; }
    StringId name() const { return name_; }
    // The ring passes to a new thread, and keeps its stacks.
    void start(ThreadId id, ScopeId scope);
    void rename(StringId name);
    void define_stack(const RecordView& record, CodeMap& code, CatalogBuilder& definitions);
    // For a record with several words for each frame. `frame_at` is given the field of the first.
    void define_stack(const RecordView& record, size_t words_per_frame,
                      absl::FunctionRef<std::optional<FrameId>(size_t field)> frame_at,
                      CatalogBuilder& definitions);

    StackId stack(uint32_t local_id) { return known(local_id).stack; }
    SiteId site(uint32_t local_id, HeapId heap, CatalogBuilder& definitions) {
        KnownStack& entry = known(local_id);
        if (entry.heap != heap || entry.scope != scope || entry.thread_name != name_) [[unlikely]] {
            entry = {entry.stack, definitions.site({heap, entry.stack, scope, name_}), heap, scope, name_};
        }
        return entry.site;
    }
    // The ids of sites with a scope are void.
    void forget_scoped_sites();
    // Adds the definitions that later records may refer to, and forgets the ids of all sites.
    void prepare_retirement(DefinitionSet& used);
    // The site of an allocation or the stack of a free, as a number, if the ring's cache has it.
    std::optional<uint32_t> cached_id(uint32_t local_id, HeapId heap, bool allocates) const {
        if (local_id >= stacks_.size()) [[unlikely]] {
            return std::nullopt;
        }
        const KnownStack& entry = stacks_[local_id];
        const uint32_t mask = 0 - static_cast<uint32_t>(allocates);
        const auto bits = [](auto id) { return static_cast<uint32_t>(id); };
        const uint32_t stale = (bits(entry.heap) ^ bits(heap)) | (bits(entry.scope) ^ bits(scope)) |
                               (bits(entry.thread_name) ^ bits(name_));
        if ((stale & mask) != 0) [[unlikely]] {
            return std::nullopt;
        }
        return (bits(entry.site) & mask) | (bits(entry.stack) & ~mask);
    }

    ScopeId scope{};
    Reallocation reallocation;
    Step remap_intent = 0;       // the row at which its mremap began
    uint64_t malloc_window = 0;  // the arena window of its last small block

private:
    // The site that a stack last had is cached with it, as it seldom changes.
    struct KnownStack {
        StackId stack{};
        SiteId site{};
        HeapId heap{};
        ScopeId scope{};
        StringId thread_name{};
    };

    KnownStack& known(uint32_t local_id) {
        if (local_id >= stacks_.size()) [[unlikely]] {
            throw_overwritten();
        }
        return stacks_[local_id];
    }

    ThreadId id_{};
    StringId name_{};
    std::vector<KnownStack> stacks_{1};
    std::vector<StackId> last_defined_;  // the stack up to each of its frames
};

}  // namespace memreel::collector
