#include "collector/snapshot/heap_scan.hpp"

#include <xxhash.h>

#include <cstring>
#include <numeric>
#include <variant>

#include "collector/machine.hpp"
#include "collector/snapshot/class_names.hpp"

namespace memreel::collector {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
// Edges and nodes are counted in 32 bits, and the graph gains a few edges of its own.
constexpr size_t kMaxScannedWords = size_t{1} << 31;
constexpr size_t kMaxScannedBlocks = size_t{1} << 29;
constexpr size_t kMaxVtableCandidates = 1 << 16;
// Sharing a smaller block would save less than the pointer to it costs.
constexpr uint64_t kMinDuplicateBytes = 16;
// Shorter runs of zeros are mostly members that happen to be 0.
constexpr uint64_t kMinUnusedBytes = 64;
constexpr uint64_t kMinUnusedDivisor = 4;

// Heaps whose blocks are handles, or lie in a device's memory, cannot be scanned. Returns their blocks'
// count.
size_t sort_and_drop_unmapped(HeapLayout& layout, const ProcessMemory& memory) {
    const auto key = [&](size_t block) {
        return std::tuple(layout.addresses[block], ~layout.sizes[block],
                          layout.owner_of(block) == HeapLayout::Owner::kCustom);
    };
    const auto is_unmapped = [&](size_t block) {
        if (layout.owner_of(block) != HeapLayout::Owner::kCustom) return false;
        const ScannedMapping* mapping = memory.mapping_at(layout.addresses[block]);
        return mapping == nullptr || !mapping->accessible;
    };
    const size_t count = layout.addresses.size();
    bool is_ready = true;
    for (size_t block = 0; is_ready && block < count; ++block)
        is_ready = !is_unmapped(block) && (block == 0 || key(block - 1) < key(block));
    if (is_ready) return 0;

    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    const size_t dropped = std::erase_if(order, is_unmapped);
    // Each heap is in order already, which a merge sort profits from.
    std::ranges::stable_sort(order, {}, key);
    const auto reorder = [&](auto& column) {
        std::remove_reference_t<decltype(column)> sorted(order.size());
        std::ranges::transform(order, sorted.begin(), [&](uint32_t block) { return column[block]; });
        column = std::move(sorted);
    };
    reorder(layout.addresses);
    reorder(layout.sizes);
    reorder(layout.sites);
    return dropped;
}

// Blocks and roots, with the short gaps between them: reading a gap costs less than another system call.
std::vector<Range> ranges_to_read(const HeapScan& scan) {
    std::vector<Range> ranges;
    const auto add = [&](Range range) {
        if (!ranges.empty() && range.begin <= ranges.back().end + kMinPageSize) {
            ranges.back().end = std::max(ranges.back().end, range.end);
        } else {
            ranges.push_back(range);
        }
    };
    auto area = scan.areas.begin();
    for (NodeId block = 0; block < scan.layout.addresses.size(); ++block) {
        for (; area != scan.areas.end() && area->range.begin <= scan.layout.addresses[block]; ++area)
            add(area->range);
        add(scan.index->extent_of(block));
    }
    for (; area != scan.areas.end(); ++area) add(area->range);
    return ranges;
}

size_t without_trailing_zeros(std::span<const char> bytes) {
    size_t size = bytes.size();
    for (uint64_t word = 0; size >= kWordBytes; size -= kWordBytes) {
        std::memcpy(&word, &bytes[size - kWordBytes], kWordBytes);
        if (word != 0) break;
    }
    while (size != 0 && bytes[size - 1] == 0) --size;
    return size;
}

class HeapScanner {
public:
    HeapScanner(const ProcessMemory& memory, HeapScan& scan)
        : memory_(memory), scan_(scan), index_(*scan.index), window_(memory, ranges_to_read(scan)) {
        for (const Range& core : scan.layout.cores) cores_.assign(core, {});
    }

    void run() {
        const size_t blocks = scan_.layout.addresses.size();
        scan_.vtables.resize(blocks);
        scan_.hashes.resize(blocks);
        scan_.contents.resize(scan_.layout.owners.size());
        scan_.first_words.reserve(blocks + scan_.areas.size() + 1);
        for (NodeId block = 0; block < blocks; ++block) {
            const Range range = Range::sized(scan_.layout.addresses[block], scan_.layout.sizes[block]);
            if (index_.is_container(block) || (cores_.size() != 0 && holds_core(block, range))) [[unlikely]] {
                scan_between_blocks(range, block + 1, range.begin);
            } else {
                scan_block(block, range);
            }
            end_node();
        }
        for (const RootArea& area : scan_.areas) {
            Range range = area.range;
            const NodeId first = index_.first_from(range.begin);
            // Blocks that begin earlier may reach into the area.
            for (NodeId outer = first - 1; outer != BlockIndex::kNone; outer = index_.container_of(outer))
                range.begin = std::max(range.begin, index_.extent_of(outer).end);
            scan_between_blocks(range, first, area.range.begin);
            end_node();
        }
        if (const uint64_t bytes = window_.unreadable_bytes(); bytes != 0) {
            scan_.caveats.push_back(fmt::format(
                "{} bytes of memory could not be read, so blocks that only they point to count as lost.",
                bytes));
        }
    }

private:
    void end_node() {
        if (scan_.words.size() >= kMaxScannedWords) throw Error("the heap has more than 2^31 pointers");
        scan_.first_words.push_back(static_cast<uint32_t>(scan_.words.size()));
    }

    // Whether a heap has been given this block to carve up, even if it has no blocks now.
    bool holds_core(NodeId block, Range range) const {
        return std::ranges::any_of(cores_.overlapping(range), [&](const auto& core) {
            const bool is_inside = core.range.clipped_to(range) == core.range;
            return is_inside &&
                   (core.range != range || scan_.layout.owner_of(block) != HeapLayout::Owner::kCustom);
        });
    }

    template <class Keep>
    void scan_words(const MemoryWindow::Piece& piece, uint64_t origin, Keep keep) {
        for (size_t at = -piece.address % kWordBytes; at + kWordBytes <= piece.bytes.size();
             at += kWordBytes) {
            uint64_t word = 0;
            std::memcpy(&word, &piece.bytes[at], kWordBytes);
            word = without_tag(word);
            if (!index_.may_contain(word) || !keep(piece.address + at, word)) continue;
            scan_.words.push_back(word);
            scan_.word_offsets.push_back(
                static_cast<uint32_t>(std::min<uint64_t>(piece.address + at - origin, Snapshot::kNoOffset)));
        }
    }

    template <class Visit>
    void for_each_piece(Range range, Visit visit) {
        while (!range.empty()) {
            const MemoryWindow::Piece piece = window_.first_in(range);
            if (piece.bytes.empty()) return;
            visit(piece);
            range.begin = piece.address + piece.bytes.size();
        }
    }

    void scan_block(NodeId block, Range range) {
        uint64_t used_end = range.begin;
        uint64_t populated_end = range.begin;
        uint64_t hash = 0;
        for_each_piece(range, [&](const MemoryWindow::Piece& piece) {
            if (piece.address == range.begin) note_first_word(block, piece);
            if (piece.bytes.size() == range.size()) [[likely]] {
                hash = XXH3_64bits(piece.bytes.data(), piece.bytes.size());
            } else {
                // Pieces begin at different offsets in equal blocks, but a stream's hash is that of the
                // whole.
                if (populated_end == range.begin) XXH3_64bits_reset(hasher_.get());
                const uint64_t offset = piece.address - range.begin;
                if (piece.address != populated_end) XXH3_64bits_update(hasher_.get(), &offset, sizeof offset);
                XXH3_64bits_update(hasher_.get(), piece.bytes.data(), piece.bytes.size());
                hash = XXH3_64bits_digest(hasher_.get());
            }
            populated_end = piece.address + piece.bytes.size();
            const size_t used = without_trailing_zeros(piece.bytes);
            if (used == 0) return;
            used_end = piece.address + used;
            scan_words(piece, range.begin, [](uint64_t, uint64_t) { return true; });
        });

        const uint64_t unused = range.end - used_end;
        if (unused >= kMinUnusedBytes && unused >= range.size() / kMinUnusedDivisor) {
            SiteContents& contents = scan_.contents[index_of(scan_.layout.sites[block])];
            contents.unused_bytes += unused;
            contents.untouched_bytes += range.end - populated_end;
            ++contents.unused_blocks;
        } else if (range.size() >= kMinDuplicateBytes && used_end != range.begin) {
            scan_.hashes[block] = (hash + range.size() * 0x9e3779b97f4a7c15) | 1;
        }
    }

    void note_first_word(NodeId block, const MemoryWindow::Piece& piece) {
        uint64_t word = 0;
        if (piece.bytes.size() < kWordBytes) return;
        std::memcpy(&word, piece.bytes.data(), kWordBytes);
        if (word % kWordBytes != 0 || module_at(scan_.modules, word) == nullptr) return;
        if (const auto known = candidates_.find(word); known != candidates_.end()) {
            scan_.vtables[block] = known->second;
        } else if (candidates_.size() < kMaxVtableCandidates) {
            std::optional<std::string> name = class_of_vtable(memory_, scan_.modules, word);
            if (name) scan_.vtables[block] = static_cast<uint32_t>(scan_.vtable_candidates.size());
            if (name) scan_.vtable_candidates.push_back({word, std::move(*name)});
            candidates_[word] = scan_.vtables[block];
        }
    }

    // The free parts of a core are full of dead pointers. But its header may link it to the heap's other
    // cores.
    void scan_between_blocks(Range range, NodeId block, uint64_t origin) {
        const auto counts = [&](uint64_t address, uint64_t word) {
            return cores_.containing(address) == nullptr || leads_to_core(word);
        };
        while (!range.empty()) {
            const bool has_next =
                block < scan_.layout.addresses.size() && scan_.layout.addresses[block] < range.end;
            const Range next = has_next
                                   ? Range::sized(scan_.layout.addresses[block], scan_.layout.sizes[block])
                                   : Range{range.end, range.end};
            for_each_piece({range.begin, next.begin},
                           [&](const MemoryWindow::Piece& piece) { scan_words(piece, origin, counts); });
            range.begin = std::max(range.begin, next.end);
            ++block;
        }
    }

    bool leads_to_core(uint64_t word) const {
        const NodeId target = index_.find(word);
        return target != BlockIndex::kNone &&
               (index_.is_container(target) || holds_core(target, index_.extent_of(target)));
    }

    const ProcessMemory& memory_;
    HeapScan& scan_;
    const BlockIndex& index_;
    MemoryWindow window_;
    RangeMap<std::monostate> cores_;
    absl::flat_hash_map<uint64_t, uint32_t> candidates_;
    std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hasher_{XXH3_createState(), XXH3_freeState};
};

}  // namespace

std::unique_ptr<HeapScan> scan_heap(const ProcessMemory& memory, HeapLayout layout,
                                    std::vector<ThreadContext> threads) {
    if (layout.addresses.size() > kMaxScannedBlocks) throw Error("more than 2^29 blocks are live");
    for (ThreadContext& thread : threads) {
        thread.stack_pointer = without_tag(thread.stack_pointer);
        thread.thread_pointer = without_tag(thread.thread_pointer);
        for (uint64_t& value : thread.registers) value = without_tag(value);
    }
    auto scan =
        std::make_unique<HeapScan>(HeapScan{.layout = std::move(layout), .threads = std::move(threads)});
    if (const size_t dropped = sort_and_drop_unmapped(scan->layout, memory); dropped != 0) {
        scan->caveats.push_back(fmt::format(
            "{} blocks of the program's own heaps are left out, as they are not in its memory.", dropped));
    }
    if (!scan->layout.has_all_blocks && !scan->layout.is_forked) {
        scan->caveats.emplace_back(
            "Blocks from before the attach are unknown, and all that they point to counts as held.");
    } else if (!scan->layout.has_all_blocks) {
        scan->caveats.emplace_back(
            "The blocks that this process has inherited, or had before an attach, are not listed, and all "
            "that they point to counts as held. For a forked child, record with --snapshot exit to list "
            "them.");
    }
    scan->index.emplace(scan->layout.addresses, scan->layout.sizes);
    scan->modules = find_mapped_modules(memory, scan->layout.executable);
    scan->areas = find_root_areas({memory, scan->modules, scan->threads}, scan->layout, *scan->index);
    HeapScanner(memory, *scan).run();
    if (!memory.is_alive()) throw Error(kEndedFirst);
    return scan;
}

}  // namespace memreel::collector
