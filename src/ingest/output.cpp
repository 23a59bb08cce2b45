// The part of Ingest that decides what goes to the file, and through which writer.

#include "ingest/ingest.hpp"
#include "ingest/table/live_table.hpp"
#include "store/latest/latest_writer.hpp"

namespace memreel::ingest {

Ingest::Ingest(std::unique_ptr<store::Sink> sink, const Process& process, const store::StoreTuning& tuning)
    : Ingest(std::move(sink), process, tuning, {}) {}

Ingest::Ingest(std::unique_ptr<store::Sink> sink, const Process& process, const store::StoreTuning& tuning,
               store::KeepOptions keep)
    : table_(std::make_unique<LiveTable>(process.free_stacks)),
      tuning_(tuning),
      writer_(keep.limits.any() ? nullptr : std::exchange(sink, nullptr), process, tuning),
      free_stacks_(process.free_stacks) {
    if (sink != nullptr)
        latest_ =
            std::make_unique<store::LatestWriter>(std::move(sink), process, tuning, std::move(keep), writer_);
}

Ingest::~Ingest() = default;

template <class Work>
auto Ingest::with_output(Work work) {
    settle();
    if (latest_ == nullptr) return work(writer_);
    writer_.pass_on();
    return work(*latest_);
}

void Ingest::write_process(const Process& process) {
    with_output([&](auto& output) { output.write_process(process); });
}

void Ingest::write_caveat(std::string_view text, CaveatKind kind) {
    with_output([&](auto& output) { output.write_caveat(text, kind); });
}

void Ingest::write_symbols(store::SymbolBatch batch) {
    if (!batch.empty()) with_output([&](auto& output) { output.write_symbols(std::move(batch)); });
}

ResidencySummary Ingest::write_residency(Ticks time, std::vector<ResidentArea> areas,
                                         uint64_t most_resident_bytes, std::optional<PageStates> states) {
    return with_output([&](auto& output) {
        return output.write_residency(time, std::move(areas), most_resident_bytes, states);
    });
}

void Ingest::write_resident_levels(const std::vector<ResidentLevel>& levels) {
    with_output([&](auto& output) { output.write_resident_levels(levels); });
}

void Ingest::write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts) {
    with_output([&](auto& output) { output.write_snapshot(summary, std::move(parts)); });
}

void Ingest::mark_progress(Ticks time) {
    with_output([&](auto& output) { output.mark_progress(time); });
}

uint64_t Ingest::flushed_bytes() {
    return with_output([](auto& output) { return output.queue().size(); });
}

std::future<void> Ingest::when_written() {
    return with_output([](auto& output) { return output.queue().when_written(); });
}

void Ingest::confirm() {
    with_output([](auto& output) { output.confirm(); });
}

void Ingest::flush() {
    settled().close_chunk();
    if (census_ || !with_output([](auto& output) { return output.census_due(); })) return;
    begin_census();
    keep_house();
}

void Ingest::rest() {
    settled().rest();
    batch_ = std::vector<Change>();
    if (latest_ != nullptr) latest_->rest();
}

void Ingest::hurry() {
    writer_.hurry();
    if (latest_ != nullptr) latest_->hurry();
}

void Ingest::expect_end() {
    // Where room is short, a snapshot has the first claim to it.
    if (latest_ != nullptr || tuning_.max_bytes != UINT64_MAX) return;
    settled().close_chunk();
    hurry();
    finish_census_if_current();
    take_last_census();
}

void Ingest::end(const Ending& ending) {
    settled().close_chunk();
    // The program no longer needs the processors.
    hurry();
    finish_census_if_current();
    if (latest_ != nullptr) latest_->prepare_ending(ending.time);
    take_last_census();
    with_output([&](auto& output) { output.write_ending(ending); });
}

uint64_t Ingest::finish() {
    return with_output([](auto& output) { return output.finish(); });
}

uint64_t Ingest::cuts() const { return latest_ != nullptr ? latest_->cuts() : 0; }

Ingest::SitePin Ingest::pin(std::vector<SiteId> sites) {
    std::erase_if(pins_, [](const auto& pin) { return pin.expired(); });
    SitePin pinned = std::make_shared<const std::vector<SiteId>>(std::move(sites));
    pins_.push_back(pinned);
    return pinned;
}

std::vector<size_t> Ingest::retire_scopes(std::span<const ScopeId> open) {
    finish_housekeeping();
    return writer_.retire_scopes(open);
}

void Ingest::retire_unused(DefinitionSet used) {
    settled().close_chunk();
    finish_housekeeping();
    for (const auto& pin : pins_) {
        if (const SitePin sites = pin.lock()) {
            for (const SiteId site : *sites) used.add(site);
        }
    }
    if (latest_ != nullptr) latest_->add_needed(used);
    writer_.retire_unused(used);
    if (latest_ != nullptr) latest_->keep_only(used);
}

}  // namespace memreel::ingest
