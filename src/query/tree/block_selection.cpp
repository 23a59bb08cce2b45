#include "query/tree/block_selection.hpp"

#include <algorithm>

#include "base/size.hpp"
#include "names/pattern.hpp"
#include "query/seek/parameters.hpp"
#include "query/seek/rows.hpp"
#include "query/seek/stay_scan.hpp"
#include "query/sites/frame_filter.hpp"
#include "query/sites/nearest_names.hpp"
#include "query/tree/block_groups.hpp"

namespace memreel::query {
namespace {

bool is_thread_named(const std::string& wanted, const std::string& name) {
    constexpr size_t kLongestThreadName = 15;  // Linux drops the rest
    return names::matches_pattern("^" + wanted + "$", name) ||
           (name.size() == kLongestThreadName && wanted.starts_with(name));
}

// A thread that allocated nothing has no site, and is still no mistake.
void expect_thread(const store::Trace& trace, const std::string& wanted) {
    NearestNames nearest(wanted, 8);
    bool is_known = false;
    const auto offer = [&](const std::string& name) {
        is_known = is_known || is_thread_named(wanted, name);
        if (!name.empty()) nearest.offer(name);
    };
    for (const Site& site : trace.catalog().sites) offer(trace.catalog()[site.thread_name]);
    trace.for_each_note({NoteKind::kThreadStart, NoteKind::kThreadName},
                        [&](const Note& note) { offer(note.text); });
    if (is_known) return;
    if (nearest.empty()) throw Error("there is no thread '{}': the trace has no names of threads", wanted);
    throw Error("there is no thread '{}'; the nearest are {}", wanted, nearest.list());
}

// Whether the block goes on in another stay, because it was moved or partly unmapped.
bool lives_on(const store::Trace& trace, const Stay& stay) {
    if (stay.end_kind != RowKind::kRelease || stay.ended + 1 >= trace.steps()) return false;
    const Row next = row_at(trace, stay.ended + 1);
    return begins_block(next.kind) && next.block.birth == stay.block.birth;
}

void for_each_stay(const store::Trace& trace, StayFilter filter, const Progress& progress, auto visit) {
    StayScan scan(trace, std::move(filter), progress);
    for (std::span<const Stay> stays; !(stays = scan.next_batch()).empty();) {
        for (const Stay& stay : stays) visit(stay);
    }
}

}  // namespace

BlockFilter allocated_between(const store::Trace& trace, const HeapSelection& heaps,
                              const std::optional<std::string>& since,
                              const std::optional<std::string>& until) {
    BlockFilter filter{heaps};
    if (since) filter.since = bound_parameter(trace, *since, heaps, "since").step;
    if (until) filter.until = bound_parameter(trace, *until, heaps, "until").step;
    if (filter.since > filter.until)
        throw BadParameter("since", Error("--since is later than --until: swap them"));
    return filter;
}

BlockSelection::BlockSelection(const store::Trace& trace, BlockFilter filter, const BlockCriteria& criteria,
                               const std::vector<std::string>& focus, std::optional<Step> live_after,
                               const Progress& progress)
    : filter_(std::move(filter)),
      leaves_out_sites_(!focus.empty() || !criteria.threads.empty()),
      by_lifetime_(criteria.min_lifetime || criteria.max_lifetime) {
    const auto size = [](std::string_view name, const std::optional<std::string>& text, uint64_t absent) {
        return text ? resolve_parameter(name, [&] { return parse_size(*text); }) : absent;
    };
    const auto duration = [&](std::string_view name, const std::optional<std::string>& text, Ticks absent) {
        return text ? resolve_parameter(name, [&] { return resolve_duration(trace, *text); }) : absent;
    };
    min_size_ = size("min_block_size", criteria.min_size, 0);
    max_size_ = size("max_block_size", criteria.max_size, UINT64_MAX);
    const Ticks min_lifetime = duration("min_lifetime", criteria.min_lifetime, 0);
    const Ticks max_lifetime = duration("max_lifetime", criteria.max_lifetime, UINT64_MAX);
    if (min_size_ > max_size_)
        throw BadParameter("min_block_size", Error("--min-block-size is above --max-block-size: swap them"));
    if (min_lifetime > max_lifetime)
        throw BadParameter("min_lifetime", Error("--min-lifetime is above --max-lifetime: swap them"));

    std::optional<FrameFilter> frames;
    if (!focus.empty()) frames.emplace(trace, FrameRules{.focus = focus});
    for (const Site& site : trace.catalog().sites)
        sites_.push_back(filter_.heaps.contains(site.heap) && (!frames || frames->in_focus(site.stack)));
    if (!criteria.threads.empty()) keep_threads(trace, criteria);
    if (by_lifetime_) keep_lifetimes(trace, min_lifetime, max_lifetime, live_after, progress);
}

void BlockSelection::keep_threads(const store::Trace& trace, const BlockCriteria& criteria) {
    const Catalog& catalog = trace.catalog();
    for (const std::string& wanted : criteria.threads) {
        if (!criteria.allows_unknown_threads)
            resolve_parameter("thread", [&] { expect_thread(trace, wanted); });
    }
    for (size_t site = 0; site < sites_.size(); ++site) {
        const auto is_wanted = [&](const std::string& wanted) {
            return is_thread_named(wanted, catalog[catalog.sites[site].thread_name]);
        };
        if (std::ranges::none_of(criteria.threads, is_wanted)) sites_[site] = 0;
    }
}

void BlockSelection::keep_lifetimes(const store::Trace& trace, Ticks least, Ticks most,
                                    std::optional<Step> live_after, const Progress& progress) {
    struct Life {
        Ticks begin = UINT64_MAX;
        Ticks end = 0;
    };
    const Ticks end_of_trace = trace.current_until();
    const auto life_of = [&](const Stay& stay) {
        return Life{stay.begin_time, stay.ended == Stay::kEndless ? end_of_trace : stay.end_time};
    };
    const auto judge = [&](Step birth, Life life) {
        if (life.end - life.begin < least || life.end - life.begin > most) return;
        auto& page = births_[birth >> kPageBits];
        if (!page) page = std::make_unique<std::bitset<1 << kPageBits>>();
        page->set(birth % page->size());
    };

    // A later stay of a block may have another address and size than the first, so neither is asked for.
    StayFilter stays{
        .blocks = {filter_.heaps, filter_.since, filter_.until},
        .wants = [&](const Block& block) { return contains(block.site) && block.birth >= filter_.since; }};
    if (live_after) {
        // A block that was born in time may have been moved at any time since.
        stays.blocks.until = UINT64_MAX;
        stays.keep_live_after(*live_after);
    }
    absl::flat_hash_map<Step, Life> moved;  // by birth
    Step first_moved = UINT64_MAX;
    for_each_stay(trace, std::move(stays), progress, [&](const Stay& stay) {
        if (stay.block.birth == stay.block.placed && !lives_on(trace, stay))
            return judge(stay.block.birth, life_of(stay));
        moved.try_emplace(stay.block.birth);
        first_moved = std::min(first_moved, stay.block.birth);
    });

    // A block with several stays lives from the beginning of the first to the end of the last.
    const StayFilter of_moved{.blocks = {filter_.heaps, first_moved},
                              .wants = [&](const Block& block) { return moved.contains(block.birth); }};
    for_each_stay(trace, of_moved, progress, [&](const Stay& stay) {
        Life& life = moved[stay.block.birth];
        life = {std::min(life.begin, stay.begin_time), std::max(life.end, life_of(stay).end)};
    });
    for (const auto& [birth, life] : moved) judge(birth, life);
}

bool BlockSelection::has_lifetime(Step birth) const {
    const auto page = births_.find(birth >> kPageBits);
    return page != births_.end() && page->second->test(birth % page->second->size());
}

std::vector<SiteTotal> SelectedTotals::live_at(Step step) const {
    std::vector<SiteTotal> totals(trace_.catalog().sites.size());
    for (const BlockGroup& group : group_blocks(trace_, step, Measure::kLive, selection_, {}, progress_))
        totals[index_of(group.site)] = {group.bytes, group.count};
    return totals;
}

std::vector<SiteTotal> SelectedTotals::at(Step step) {
    if (step < summed_until_ || allocated_.empty()) {
        allocated_.assign(trace_.catalog().sites.size(), {});
        summed_until_ = 0;
    }
    const Grouping since_last{.since = std::exchange(summed_until_, step)};
    for (const BlockGroup& group :
         group_blocks(trace_, step, Measure::kAllocated, selection_, since_last, progress_))
        allocated_[index_of(group.site)] += {0, 0, group.bytes, group.count};

    std::vector<SiteTotal> totals = live_at(step);
    for (size_t site = 0; site < totals.size(); ++site) totals[site] += allocated_[site];
    return totals;
}

}  // namespace memreel::query
