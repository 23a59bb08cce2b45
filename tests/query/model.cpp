#include "query/model.hpp"

namespace memreel::test {
namespace {

constexpr uint64_t kAddresses = 160;

}  // namespace

Model::Model(TraceBuilder& builder, uint64_t seed, size_t count)
    : events(1), builder_(builder), random_(seed) {
    const std::vector<InlineChain> chains = {
        {{"main", "main.c", 1}},
        {{"load", "level.c", 2}},
        {{"load", "level.c", 3}, {"parse", "parse.h", 4}},
        {{"draw", "draw.c", 5}, {"blit", "draw.c", 6}, {"xmalloc", "util.h", 7}},
        {{"xmalloc", "util.h", 8}},
        {{"MemTrace::HeapAllocate", "hooks.c", 9}}};
    store::SymbolBatch symbols;
    for (const InlineChain& chain : chains) {
        const ModuleId module = builder.definitions().module({.path = "/lib/" + chain[0].function + ".so"});
        frames_.emplace_back(builder.definitions().frame(module, frames_.size()), chain);
        symbols.frames.push_back({frames_.back().first, chain});
    }
    builder.write_symbols(std::move(symbols));

    // The pools lie inside malloc's addresses, and overlap each other.
    allocators_ = {{"malloc", HeapKind::kMalloc, 0},
                   {"pool", HeapKind::kCustom, 0},
                   {"pool", HeapKind::kCustom, 100},
                   {"managed", HeapKind::kManaged, uint64_t{1} << 40}};
    for (Allocator& allocator : allocators_)
        allocator.heap = &builder.open_heap(allocator.name, allocator.kind);

    while (events.size() <= count) {
        ModelEvent event{.time = events.back().time, .thread = static_cast<ThreadId>(1 + below(3))};
        if (below(2) == 0) event.time += below(uint64_t{2} << below(22));
        builder.at(event.time, event.thread);
        event.kind = any_event(event);
        record_ranges(event);
        events.push_back(std::move(event));
        if (below(40) == 0) builder.flush();
    }
}

uint64_t Model::any_address(const Allocator& allocator, bool likely_live) {
    if (likely_live && below(8) != 0 && !allocator.live.empty()) {
        return std::next(allocator.live.begin(), static_cast<ptrdiff_t>(below(allocator.live.size())))->first;
    }
    return allocator.base + below(kAddresses) + (below(6) == 0 ? uint64_t{1} << 36 : 0);
}

SiteId Model::any_site(HeapId heap) {
    constexpr std::array<std::pair<const char*, const char*>, 6> kScopes = {{{"asset", "art/rock.dds"},
                                                                             {"asset", "art\\a.b//plain"},
                                                                             {"asset", "tree.v2.mesh"},
                                                                             {"component", "Physics"},
                                                                             {"component", "Audio"},
                                                                             {"level", "caves"}}};
    CatalogBuilder& definitions = builder_.definitions();
    ModelSite meaning{.heap = definitions.catalog().name_of(heap),
                      .thread = below(2) == 0 ? "" : "worker",
                      .class_name = below(2) == 0 ? "" : "Player"};
    Site site{.heap = heap,
              .thread_name = definitions.string(meaning.thread),
              .class_name = definitions.string(meaning.class_name)};
    for (size_t depth = below(below(8) == 0 ? 24 : 4); depth > 0; --depth) {
        const auto& [frame, chain] = frames_[below(frames_.size())];
        site.stack = definitions.stack(site.stack, frame);
        meaning.stack.insert(meaning.stack.end(), chain.begin(), chain.end());
    }
    for (size_t depth = below(4); depth > 0; --depth) {
        const auto& [kind, text] = meaning.scopes.emplace_back(kScopes[below(kScopes.size())]);
        site.scope = definitions.scope(site.scope, kind, text);
    }
    return sites.emplace(definitions.site(site), meaning).first->first;
}

std::string Model::any_event(ModelEvent& event) {
    Allocator& allocator = allocators_[below(allocators_.size())];
    if (allocator.heap == nullptr) {
        allocator.heap = &builder_.create_heap(allocator.name, allocator.kind, {});
        return "heap-create";
    }
    const uint64_t choice = below(100);
    if (choice < 72) return change_block(allocator, event);
    if (choice < 81 && allocator.kind != HeapKind::kMalloc) return change_heap(allocator);
    if (choice < 96) return change_address_space();
    event.mark = fmt::format("m{}", below(3));
    builder_.note({.kind = NoteKind::kMark, .text = event.mark});
    return "mark";
}

std::string Model::change_block(Allocator& allocator, ModelEvent& event) {
    const SiteId site = any_site(allocator.heap->id());
    const uint64_t from = any_address(allocator, true);
    const uint64_t to = below(4) == 0 ? from : any_address(allocator, false);
    const Stay fresh{site, to, below(below(5) == 0 ? 70 : 6), now()};
    const bool can_relocate = allocator.live.contains(from) && (to == from || !allocator.live.contains(to));
    const uint64_t choice = below(10);
    if (choice < 5) {
        builder_.allocate(*allocator.heap, to, fresh.size, site);
        if (allocator.live.contains(to)) return "anomaly";
        event.begun = begin(allocator, fresh);
        return "allocate";
    }
    if (choice < 7) {
        builder_.free(*allocator.heap, from, stack_of(site));
        if (!allocator.live.contains(from)) return "anomaly";
        event.ended = end(allocator, from, stack_of(site));
        return "free";
    }
    if (choice < 9) {
        builder_.reallocate(*allocator.heap, from, to, fresh.size, site);
        if (!can_relocate) return "anomaly";
        event.ended = end(allocator, from, stack_of(site));
        event.begun = begin(allocator, fresh);
        stays.back().chain = stays[*event.ended].chain + 1;
        return "reallocate";
    }
    builder_.move(*allocator.heap, from, to);
    if (!can_relocate) return "anomaly";
    event.ended = end(allocator, from, {});
    Stay& old = stays[*event.ended];
    old.lives_on = true;
    event.begun = begin(allocator, {.site = old.site,
                                    .address = to,
                                    .size = old.size,
                                    .born = old.born,
                                    .chain = old.chain,
                                    .is_first = false});
    return "move";
}

std::string Model::change_heap(Allocator& allocator) {
    const Range range = Range::sized(allocator.base + below(kAddresses), 1 + below(60));
    const uint64_t choice = below(10);
    if (choice < 5) {
        builder_.add_core(*allocator.heap, range.begin, range.size(), {});
        for (uint64_t address = range.begin; address < range.end; ++address) allocator.core[address] = now();
        return "core-add";
    }
    if (choice < 8) {
        builder_.remove_core(*allocator.heap, range.begin, range.size(), {});
        size_t removed = 0;
        for (uint64_t address = range.begin; address < range.end; ++address)
            removed += allocator.core.erase(address);
        return removed == 0 ? "anomaly" : "core-remove";
    }
    while (!allocator.live.empty()) end(allocator, allocator.live.begin()->first, {});
    if (choice == 8) {
        builder_.reset_heap(*allocator.heap, {});
        return "heap-reset";
    }
    builder_.destroy_heap(*std::exchange(allocator.heap, nullptr), {});
    allocator.core.clear();
    // Allocators stay in the order of their creation.
    const auto position = allocators_.begin() + (&allocator - allocators_.data());
    std::rotate(position, position + 1, allocators_.end());
    return "heap-destroy";
}

std::string Model::change_address_space() {
    const SiteId site = any_site(builder_.address_space());
    Range range = Range::sized(8 * below(12), 1 + below(30));
    const auto decommit = [&] {
        committed_.erase(committed_.lower_bound(range.begin), committed_.lower_bound(range.end));
    };
    const auto mapped = [&](uint64_t address) {
        return std::ranges::any_of(mappings_.live, [&](const auto& mapping) {
            return address - mapping.first < stays[mapping.second].size;
        });
    };
    switch (below(6)) {
        case 0:
            builder_.map(range.begin, range.size(), site);
            cut_mappings(range, stack_of(site));
            begin(mappings_, {site, range.begin, range.size(), now()});
            return "allocate";
        case 1:
            builder_.unmap(range.begin, range.size(), {});
            cut_mappings(range, {});
            decommit();
            return "unmap";
        case 2:
            builder_.reserve(range.begin, range.size(), fmt::format("r{}", now()), site);
            if (!reservations_.try_emplace(range.begin, Reservation{range.size(), now()}).second)
                return "anomaly";
            decommit();
            for (uint64_t first = range.begin, last = first; first < range.end; first = ++last) {
                while (last < range.end && !mapped(last)) ++last;
                if (last != first) begin(mappings_, {site, first, last - first, now()});
            }
            return "reserve";
        case 3: {
            builder_.unreserve(range.begin, {});
            const auto reservation = reservations_.extract(range.begin);
            if (reservation.empty()) return "anomaly";
            for (const auto& [address, stay] : std::map(mappings_.live)) {
                if (stays[stay].born == reservation.mapped().event) end(mappings_, address, {});
            }
            range = Range::sized(range.begin, reservation.mapped().size);
            decommit();
            return "release";
        }
        case 4:
            builder_.commit(range.begin, range.size(), {});
            for (uint64_t address = range.begin; address < range.end; ++address) committed_.insert(address);
            return "commit";
        default:
            builder_.decommit(range.begin, range.size(), {});
            decommit();
            return "decommit";
    }
}

void Model::cut_mappings(Range range, StackId stack) {
    for (const auto& [address, index] : std::map(mappings_.live)) {
        const Stay old = stays[index];
        if (!range.overlaps(Range::sized(address, old.size))) continue;
        end(mappings_, address, stack);
        for (const Range left : {Range{address, range.begin}, Range{range.end, address + old.size}}) {
            if (left.empty()) continue;
            stays[index].lives_on = true;
            begin(mappings_, {.site = old.site,
                              .address = left.begin,
                              .size = left.size(),
                              .born = old.born,
                              .is_first = false});
        }
    }
}

size_t Model::begin(Allocator& allocator, Stay stay) {
    stay.placed = now();
    stays.push_back(stay);
    return allocator.live[stay.address] = stays.size() - 1;
}

size_t Model::end(Allocator& allocator, uint64_t address, StackId stack) {
    const size_t index = allocator.live.extract(address).mapped();
    stays[index].ended = now();
    stays[index].ended_by = stack;
    return index;
}

void Model::record_ranges(ModelEvent& event) const {
    event.committed = committed_;
    for (const Allocator& allocator : allocators_) {
        for (const auto& [address, number] : allocator.core) event.declared[allocator.name][address] = number;
    }
    for (const auto& [base, reservation] : reservations_) {
        for (uint64_t address = base; address < base + reservation.size; ++address) {
            uint64_t& number = event.declared["mmap"][address];
            number = std::max(number, reservation.event);
        }
    }
}

}  // namespace memreel::test
