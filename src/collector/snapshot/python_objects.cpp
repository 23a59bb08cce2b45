#include "collector/snapshot/python_objects.hpp"

#include <algorithm>

namespace memreel::collector {
namespace {

// The collector's header is `next` and `previous`, which point to other headers. `previous` has flags in its
// lowest bits. The header begins the block, or follows an instance's pointers to its attributes.
constexpr uint64_t kGcHeaderBytes = 16;
constexpr uint64_t kLastGcHeaderOffset = 32;
constexpr uint64_t kGcFlags = 3;

// The word at this offset of a block, if it may point to one.
std::optional<uint64_t> scanned_word_at(const HeapScan& scan, NodeId block, uint64_t offset) {
    for (size_t word = scan.first_words[block]; word < scan.first_words[block + 1]; ++word) {
        if (scan.word_offsets[word] > offset) break;
        if (scan.word_offsets[word] == offset) return scan.words[word];
    }
    return std::nullopt;
}

// A link is known by its partner, the opposite link in the header that it points to.
bool is_gc_link(const HeapScan& scan, NodeId block, size_t word) {
    const uint64_t offset = scan.word_offsets[word];
    const uint64_t header = scan.words[word] & ~kGcFlags;
    const NodeId target = header % kGcHeaderBytes == 0 ? scan.index->find(header) : BlockIndex::kNone;
    if (target == BlockIndex::kNone || !scan.layout.is_python(target)) return false;
    const uint64_t target_offset = header - scan.layout.addresses[target];
    if (target_offset > kLastGcHeaderOffset) return false;
    const uint64_t within = offset % kGcHeaderBytes;
    const std::optional<uint64_t> partner = scanned_word_at(scan, target, target_offset + (within ^ 8));
    return partner && (*partner & ~kGcFlags) == scan.layout.addresses[block] + offset - within;
}

}  // namespace

std::vector<bool> find_python_sites(const Catalog& catalog) {
    std::vector<bool> sites;
    if (std::ranges::count(catalog.heaps, HeapKind::kPython, &Heap::kind) == 0) return sites;
    sites.reserve(catalog.sites.size());
    for (const Site& site : catalog.sites) sites.push_back(catalog[site.heap].kind == HeapKind::kPython);
    return sites;
}

void cut_garbage_collector_links(HeapScan& scan) {
    if (scan.layout.python_sites.empty()) return;
    // All are found before any is cut, as each is needed to recognise its partner.
    std::vector<bool> is_link(scan.words.size());
    for (NodeId block = 0; block < scan.layout.addresses.size(); ++block) {
        for (size_t word = scan.first_words[block];
             word < scan.first_words[block + 1] &&
             scan.word_offsets[word] < kLastGcHeaderOffset + kGcHeaderBytes;
             ++word)
            is_link[word] = is_gc_link(scan, block, word);
    }
    uint32_t kept = 0;
    size_t word = 0;
    for (uint32_t& first : scan.first_words) {
        for (; word < first; ++word) {
            if (is_link[word]) continue;
            scan.words[kept] = scan.words[word];
            scan.word_offsets[kept++] = scan.word_offsets[word];
        }
        first = kept;
    }
    scan.words.resize(kept);
    scan.word_offsets.resize(kept);
}

}  // namespace memreel::collector
