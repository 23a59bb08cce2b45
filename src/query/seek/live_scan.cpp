#include "query/seek/live_scan.hpp"

#include <algorithm>

namespace memreel::query {

LiveScan::LiveScan(const store::Trace& trace, Step step, const BlockFilter& filter, const Progress& progress)
    : trace_(trace), step_(std::min(step, trace.steps())), filter_(filter), progress_(progress) {
    if (filter.since >= std::min(step_, filter.until)) return;
    for (const Site& site : trace.catalog().sites) wanted_sites_.push_back(filter.heaps.contains(site.heap));

    const std::span<const store::CensusRef> censuses = trace.censuses();
    const auto later = std::ranges::lower_bound(censuses, step_, {}, &store::CensusRef::step);
    census_is_later_ = later != censuses.end();
    if (!censuses.empty()) census_ = census_is_later_ ? &*later : &censuses.back();
    const Step census_step = census_ != nullptr ? census_->step : 0;

    for (const store::ChunkRef& chunk : trace.chunks()) {
        const bool between = chunk.end_step() > std::min(step_, census_step) &&
                             chunk.first_step < std::max(step_, census_step);
        const bool useful =
            census_is_later_ ? chunk.first_step < step_ || (chunk.deaths != 0 && chunk.oldest_death < step_)
                             : chunk.end_step() > filter.since;
        const auto is_wanted = [&](const store::HeapLevel& level) {
            return filter.heaps.contains(level.heap);
        };
        if (between && useful && std::ranges::any_of(trace.detail(chunk).heaps, is_wanted))
            chunks_.push_back(&chunk);
    }
    if (census_ == nullptr) return;
    pages_ = trace.pages(*census_);
    std::erase_if(pages_, [&](const store::CensusPage& page) {
        return page.least_placed >= step_ || page.most_birth < filter.since ||
               page.least_birth >= filter.until || page.addresses.end < filter.addresses.begin ||
               page.addresses.begin > filter.addresses.end;
    });
}

void LiveScan::visit_outside_census(const BlockVisitor& visit) {
    parts_read_ = 0;
    for (size_t part = 0; part < chunks_.size(); ++part) visit(read_outside_census(part));
}

std::optional<std::vector<Block>> LiveScan::next() {
    if (parts_read_ < chunks_.size()) return read_outside_census(parts_read_);
    if (parts_read_ - chunks_.size() < pages_.size()) return read(pages_[parts_read_ - chunks_.size()]);
    return std::nullopt;
}

// Earlier rows are read backward, so that the end of a block is known by the time its beginning is met.
std::vector<Block> LiveScan::read_outside_census(size_t part) {
    std::vector<Block> blocks = census_is_later_ ? read_later_deaths(*chunks_[part])
                                                 : read_earlier_rows(*chunks_[chunks_.size() - 1 - part]);
    advance();
    return blocks;
}

std::vector<Block> LiveScan::read_later_deaths(const store::ChunkRef& chunk) const {
    std::vector<Block> blocks;
    if (chunk.first_step >= step_) {
        blocks = trace_.deaths(chunk);
    } else {
        const auto rows = trace_.rows(chunk);
        for (const Row& row : std::span(*rows).subspan(step_ - chunk.first_step)) {
            if (ends_block(row.kind)) blocks.push_back(row.block);
        }
    }
    std::erase_if(blocks, [&](const Block& block) { return !wanted(block); });
    return blocks;
}

std::vector<Block> LiveScan::read_earlier_rows(const store::ChunkRef& chunk) {
    const auto rows = trace_.rows(chunk);
    std::vector<bool> ended_here(rows->size());
    std::vector<Block> blocks;
    for (size_t i = std::min(step_, chunk.end_step()) - chunk.first_step; i-- > 0;) {
        const auto& [block, kind] = std::tie((*rows)[i].block, (*rows)[i].kind);
        if (begins_block(kind)) {
            if (!ended_here[i] && wanted(block) && !is_dead(block.placed)) blocks.push_back(block);
        } else if (ends_block(kind) && block.placed >= chunk.first_step) {
            ended_here[block.placed - chunk.first_step] = true;
        } else if (ends_block(kind) && wanted(block)) {
            mark_dead(block.placed);
        }
    }
    return blocks;
}

std::vector<Block> LiveScan::read(const store::CensusPage& page) {
    std::vector<Block> blocks = trace_.blocks(*census_, page);
    std::erase_if(blocks, [&](const Block& block) { return !wanted(block); });
    if (!dead_.empty()) std::erase_if(blocks, [&](const Block& block) { return is_dead(block.placed); });
    advance();
    return blocks;
}

bool LiveScan::wanted(const Block& block) const {
    return block.placed < step_ && block.birth >= filter_.since && block.birth < filter_.until &&
           wanted_sites_[index_of(block.site)] != 0 && touches(block, filter_.addresses);
}

void LiveScan::mark_dead(Step placed) {
    auto& page = dead_[placed >> kDeadPageBits];
    if (!page) page = std::make_unique<std::bitset<1 << kDeadPageBits>>();
    page->set(placed % page->size());
}

bool LiveScan::is_dead(Step placed) const {
    const auto page = dead_.find(placed >> kDeadPageBits);
    return page != dead_.end() && page->second->test(placed % page->second->size());
}

void LiveScan::advance() {
    const uint64_t parts = chunks_.size() + pages_.size();
    report_progress(progress_, std::min(++parts_read_, parts), parts);
}

}  // namespace memreel::query
