#include "recorder/linking/code_memory.hpp"

#include <algorithm>

#include "recorder/system.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {
namespace {

// The rest of what a jump reaches is for the module's own size.
constexpr uint64_t kReach = kJumpReach / 4 * 3;
// Stacks and arenas may leave only small gaps within that.
constexpr uint64_t kMaxStride = kReach / 256;
constexpr uint64_t kLowestAddress = 64 << 10;

// `wanted` is only a hint. Where it is taken, the kernel picks a place of its own, which may do as well.
uint64_t try_mapping(uint64_t wanted, uint64_t near, size_t bytes) {
    const long result =
        system_call(SYS_mmap, wanted, bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (result < 0) return 0;
    const auto address = static_cast<uint64_t>(result);
    if (address - near + kReach <= 2 * kReach) return address;
    system_call(SYS_munmap, address, bytes);
    return 0;
}

}  // namespace

uint64_t map_code_near(uint64_t address, size_t bytes) {
    const uint64_t page = ring::round_down_to_page(address);
    // Below comes first, because the heap of brk grows upwards from the executable.
    for (const bool is_below : {true, false}) {
        for (uint64_t distance = 64 << 10; distance < kReach;
             distance += std::min(distance / 4, kMaxStride)) {
            const uint64_t step = ring::round_down_to_page(distance);
            if (is_below && step + kLowestAddress > page) break;
            if (const uint64_t found =
                    try_mapping(is_below ? page - step : page + kReach - step, page, bytes))
                return found;
        }
    }
    return 0;
}

bool write_code(uint64_t address, std::span<const uint8_t> bytes, int guard) {
    const uint64_t page = ring::round_down_to_page(address);
    const size_t size = address + bytes.size() - page;
    // The pages stay executable, as other code in them may be running.
    if (system_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
    copy_bytes(reinterpret_cast<void*>(address), bytes.data(), bytes.size());
    publish_code(address, bytes.size());
    system_call(SYS_mprotect, page, size, PROT_READ | PROT_EXEC | guard);
    return true;
}

// The segment is one note. Behind its header, each property has a word with its type and size, and then its
// value.
int guard_of_code(std::span<const Elf64_Phdr> segments, uint64_t bias) {
    constexpr size_t kHeaderWords = 2;
    const auto note = std::ranges::find(segments, uint32_t{PT_GNU_PROPERTY}, &Elf64_Phdr::p_type);
    if (note == segments.end()) return 0;
    const auto* words = reinterpret_cast<const uint64_t*>(bias + note->p_vaddr);
    for (size_t index = kHeaderWords; index + 1 < note->p_memsz / sizeof *words; ++index) {
        if (const int guard = guard_for_property(words[index], words[index + 1])) return guard;
    }
    return 0;
}

}  // namespace memreel::recorder
