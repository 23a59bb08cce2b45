#include "collector/translate/thread_state.hpp"

namespace memreel::collector {
namespace {

StackId root_of(ring::StackEnd end, CatalogBuilder& definitions) {
    if (end == ring::StackEnd::kWhole) return StackId::kEmpty;
    const bool truncated = end == ring::StackEnd::kTruncated;
    return definitions.stack(StackId::kEmpty, truncated ? FrameId::kTruncated : FrameId::kUnwindStopped);
}

}  // namespace

void ThreadState::start(ThreadId id, ScopeId outer_scope) {
    id_ = id;
    scope = outer_scope;
}

void ThreadState::rename(StringId name) { name_ = name; }

void ThreadState::forget_scoped_sites() {
    for (KnownStack& entry : stacks_) {
        if (entry.scope != ScopeId::kNone) entry = {entry.stack};
    }
}

void ThreadState::prepare_retirement(DefinitionSet& used) {
    used.add(scope);
    used.add(name_);
    for (const StackId stack : last_defined_) used.add(stack);
    for (KnownStack& entry : stacks_) {
        used.add(entry.stack);
        entry = {entry.stack};
    }
}

void ThreadState::define_stack(const RecordView& record, CodeMap& code, CatalogBuilder& definitions) {
    define_stack(
        record, 1, [&](size_t field) { return code.frame_at(record[field]); }, definitions);
}

void ThreadState::define_stack(const RecordView& record, size_t words_per_frame,
                               absl::FunctionRef<std::optional<FrameId>(size_t field)> frame_at,
                               CatalogBuilder& definitions) {
    const uint32_t local_id = record.stack();
    const size_t shared = record[0];
    if (local_id == 0 || local_id > stacks_.size() || shared > last_defined_.size() ||
        shared + record.fields() / words_per_frame > ring::kMaxFrames + 2) {
        throw_overwritten();
    }
    last_defined_.resize(shared);
    StackId stack =
        shared != 0 ? last_defined_.back() : root_of(static_cast<ring::StackEnd>(record[1]), definitions);
    for (size_t field = 2; field < record.fields(); field += words_per_frame) {
        if (const std::optional<FrameId> frame = frame_at(field)) stack = definitions.stack(stack, *frame);
        last_defined_.push_back(stack);
    }
    if (local_id == stacks_.size()) stacks_.emplace_back();
    stacks_[local_id] = {stack};
}

}  // namespace memreel::collector
