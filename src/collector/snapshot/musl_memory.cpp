#include "collector/snapshot/musl_memory.hpp"

#include <algorithm>
#include <array>

#include "collector/snapshot/threads/thread_layout.hpp"

namespace memreel::collector {
namespace {

// musl's malloc keeps its blocks in groups. A group begins with the address of its description, which lies
// elsewhere and points back.
struct GroupDescription {
    uint64_t previous;
    uint64_t next;
    uint64_t group;
    uint64_t slot_masks;
    uint64_t class_and_length;

    // 0 for a group that lies in a slot of a larger one. The unit is the same with every page size.
    uint64_t mapped_bytes() const { return (class_and_length >> 12) * 4096; }
};

// musl's record of a thread, which is the same size in all versions from 1.2.2.
using MuslThreadRecord = std::array<uint64_t, 25>;
constexpr uint64_t kKeyValueBytes = 128 * sizeof(uint64_t);

}  // namespace

std::vector<Range> find_malloc_groups(const ProcessMemory& memory, Range range) {
    std::vector<Range> groups;
    for (uint64_t page = range.begin; page < range.end; page += kMinPageSize) {
        const uint64_t first_word = memory.is_populated(page) ? memory.read<uint64_t>(page).value_or(0) : 0;
        if (first_word % sizeof first_word != 0 || !memory.is_populated(first_word)) continue;
        const auto description = memory.read<GroupDescription>(first_word);
        if (!description || description->group != page || description->mapped_bytes() == 0 ||
            description->mapped_bytes() > range.end - page)
            continue;
        groups.push_back(Range::sized(page, description->mapped_bytes()));
        page = groups.back().end - kMinPageSize;
    }
    return groups;
}

std::vector<Range> find_musl_thread_storage(const ProcessMemory& memory, uint64_t thread_pointer,
                                            std::span<const MappedModule> modules) {
    const uint64_t address = musl_record_at(thread_pointer, sizeof(MuslThreadRecord));
    const auto record = memory.read<MuslThreadRecord>(address);
    if (!record || record->front() != address) return {};
    std::vector<Range> storage{Range::sized(address, sizeof *record)};

    // The table has a count, and then the address of each module's variables, but not which module that is.
    // So each block is taken to be as large as the largest that ends before the next begins.
    std::vector<uint64_t> sizes;
    for (const MappedModule& module : modules) {
        if (module.storage.bytes != 0) sizes.push_back(module.storage.bytes);
    }
    const uint64_t table = memory.read<uint64_t>(musl_storage_table_pointer(thread_pointer)).value_or(0);
    std::vector<uint64_t> starts(std::min<uint64_t>(memory.read<uint64_t>(table).value_or(0), sizes.size()));
    memory.read(table + sizeof table, starts.data(), starts.size() * sizeof(uint64_t));
    starts.push_back(address);
    std::ranges::sort(starts);
    std::ranges::sort(sizes);
    for (size_t i = 0; i < starts.size(); ++i) {
        const uint64_t room = i + 1 < starts.size() ? starts[i + 1] - starts[i] : UINT64_MAX;
        const auto too_large = std::ranges::upper_bound(sizes, room);
        if (starts[i] != address && too_large != sizes.begin())
            storage.push_back(Range::sized(starts[i], too_large[-1]));
    }

    // The record points to the keys' values. They end the thread's mapping, or else lie in libc's data.
    for (const uint64_t word : *record) {
        if (word > address && memory.mapping_at(word) == memory.mapping_at(address) &&
            (word + kKeyValueBytes) % kMinPageSize == 0)
            storage.push_back(Range::sized(word, kKeyValueBytes));
    }
    return storage;
}

}  // namespace memreel::collector
