#include "collector/image/drain.hpp"

#include "base/parallel.hpp"

namespace memreel::collector {

Drain::Drain(SharedRings& rings, Clock& clock, ingest::Ingest& ingest, CodeMap& code,
             std::optional<ForkPoint> inherited, Translator::Listener listener,
             std::optional<uint64_t> max_bytes)
    : rings_(rings),
      clock_(clock),
      ingest_(ingest),
      translator_(ingest, code, merger_, clock, std::move(inherited), std::move(listener)) {
    if (max_bytes) size_limit_.emplace(*max_bytes);
}

void Drain::begin_round() {
    if (full_) return;
    rings_.start_round(merger_);
    clock_.synchronise();
    if (merger_.is_behind() && gains_from_threads()) ingest_.hurry();
}

// With two processors, a further thread takes the program's. That pays only if the program often waits
// anyway.
bool Drain::gains_from_threads() {
    constexpr Ticks kPeriod = 20'000;
    if (usable_processors() > 2) return true;
    if (const Ticks elapsed = clock_.now() - stalls_.measured; elapsed >= kPeriod) {
        const Ticks total = rings_.control().stalled_nanoseconds / 1000;
        stalls_ = {clock_.now(), total, total - stalls_.total > elapsed / 4};
    }
    return stalls_.are_long;
}

void Drain::finish_round() {
    for (check_size(); !full_; check_size()) {
        const std::span<const RecordView> batch = merger_.next_batch();
        if (batch.empty()) return;
        translator_.translate(batch);
    }
}

bool Drain::has_room_for(uint64_t bytes) const {
    return !size_limit_ ||
           !size_limit_->is_in_doubt(ingest_.flushed_bytes() + bytes, ingest_.unflushed_rows(),
                                     ingest_.definitions().catalog());
}

void Drain::check_size() {
    if (!size_limit_ || full_) return;
    const Catalog& catalog = ingest_.definitions().catalog();
    if (!size_limit_->is_in_doubt(ingest_.flushed_bytes_at_most(), ingest_.unflushed_rows_at_most(),
                                  catalog) ||
        !size_limit_->is_in_doubt(ingest_.flushed_bytes(), ingest_.unflushed_rows(), catalog))
        return;
    ingest_.flush();
    full_ = size_limit_->is_reached(ingest_.flushed_bytes(), catalog);
}

}  // namespace memreel::collector
