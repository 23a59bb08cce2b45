// The part of Ingest that does long tasks a slice at a time, between events: a census, and the start of the
// next file of a trace that keeps only the latest events.

#include "ingest/ingest.hpp"
#include "ingest/table/live_table.hpp"
#include "store/latest/latest_writer.hpp"

namespace memreel::ingest {
namespace {

// A slice comes this many times in a chunk, and deals with this many blocks for each row since the last. So
// it takes about a millisecond, and a census is over long before the next is due.
constexpr size_t kSlicesPerChunk = 16;
constexpr size_t kBlocksPerRow = 4;

}  // namespace

void Ingest::begin_census() {
    const bool is_wanted = latest_ != nullptr ? latest_->begin_census() : writer_.begin_census();
    table_->end_listing();
    census_.reset();
    if (!is_wanted) return;
    census_ = Census{writer_.next_step(), mappings_in({0, UINT64_MAX})};
    table_->begin_listing(census_->step);
}

void Ingest::continue_census(size_t effort) {
    std::vector<Block>& slice = census_->slice;
    slice.clear();
    const bool has_more = table_->list_some(effort, slice, tuning_.is_live);
    if (!has_more) slice.insert(slice.end(), census_->mappings.begin(), census_->mappings.end());
    const bool is_wanted = latest_ != nullptr ? latest_->add_to_census(slice) : writer_.add_to_census(slice);
    if (is_wanted && has_more) return;
    if (is_wanted) latest_ != nullptr ? latest_->end_census() : writer_.end_census();
    table_->end_listing();
    census_.reset();
}

void Ingest::take_last_census() {
    begin_census();
    while (census_) continue_census(slice_rows() * kBlocksPerRow);
}

void Ingest::finish_census_if_current() {
    if (!census_ || census_->step != writer_.next_step()) return;
    while (census_) continue_census(slice_rows() * kBlocksPerRow);
}

// A trace that keeps only the latest events also renumbers each block, so its slices are smaller.
size_t Ingest::slice_rows() const {
    return std::max<size_t>(tuning_.chunk_rows / kSlicesPerChunk / (latest_ != nullptr ? 2 : 1), 1);
}

bool Ingest::has_housekeeping() const {
    return census_ || (latest_ != nullptr && latest_->is_opening_file());
}

void Ingest::keep_house() {
    settle();
    if (latest_ != nullptr) {
        writer_.pass_on();
        latest_->continue_opening(slice_rows() * kBlocksPerRow);
    }
    if (census_) continue_census(slice_rows() * kBlocksPerRow);
    next_slice_ = latest_ != nullptr || census_ ? writer_.next_step() + slice_rows() : UINT64_MAX;
}

void Ingest::finish_housekeeping() {
    do keep_house();
    while (has_housekeeping());
}

}  // namespace memreel::ingest
