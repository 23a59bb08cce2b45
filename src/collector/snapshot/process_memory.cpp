#include "collector/snapshot/process_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "collector/machine.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// Small enough to stay in the processor's cache between the copy and the scan.
constexpr size_t kWindowBytes = 128 << 10;

}  // namespace

ProcessMemory::ProcessMemory(uint32_t thread, Pages pages) : memory_(open_proc(thread, "mem")) {
    if (!memory_ && (errno == EACCES || errno == EPERM)) {
        throw Error(
            "memreel may not read the program's memory: it has changed its user or made itself undumpable, "
            "or "
            "kernel.yama.ptrace_scope is above 1");
    }
    if (!memory_) throw errno_error("the program's memory cannot be opened");
    mappings_ = pages == Pages::kListed ? scan_populated_pages(thread) : list_mappings(thread);
    if (mappings_.empty()) throw Error(kEndedFirst);
}

const ScannedMapping* ProcessMemory::mapping_at(uint64_t address) const {
    const auto found = std::ranges::upper_bound(
        mappings_, address, {}, [](const ScannedMapping& mapping) { return mapping.range.end; });
    return found != mappings_.end() && found->range.begin <= address ? &*found : nullptr;
}

bool ProcessMemory::is_populated(uint64_t address) const {
    const ScannedMapping* mapping = mapping_at(address);
    if (mapping == nullptr) return false;
    const auto run = std::ranges::upper_bound(mapping->runs, address, {}, &Range::end);
    return run != mapping->runs.end() && run->begin <= address;
}

size_t ProcessMemory::read(uint64_t address, void* out, size_t size) const {
    return std::max<ssize_t>(pread(memory_.get(), out, size, static_cast<off_t>(without_tag(address))), 0);
}

std::string ProcessMemory::read_text(uint64_t address, size_t max_size) const {
    std::string text(max_size, '\0');
    text.resize(read(address, text.data(), text.size()));
    return text.substr(0, text.find('\0'));
}

bool ProcessMemory::is_alive() const { return !is_memory_gone(memory_); }

MemoryWindow::MemoryWindow(const ProcessMemory& memory, const std::vector<Range>& wanted)
    : memory_(memory), buffer_(std::make_unique_for_overwrite<char[]>(kWindowBytes)) {
    auto first = wanted.begin();
    for (const ScannedMapping& mapping : memory.mappings()) {
        for (const Range& run : mapping.runs) {
            while (first != wanted.end() && first->end <= run.begin) ++first;
            for (auto range = first; range != wanted.end() && range->begin < run.end; ++range) {
                const Range pages{range->begin & -kMinPageSize,
                                  (range->end + kMinPageSize - 1) & -kMinPageSize};
                const Range part = pages.clipped_to(run);
                if (!runs_.empty() && part.begin <= runs_.back().end) {
                    runs_.back().end = std::max(runs_.back().end, part.end);
                } else {
                    runs_.push_back(part);
                }
            }
        }
    }
}

MemoryWindow::Piece MemoryWindow::load_first_in(Range range) {
    while (range.begin < loaded_.begin || range.begin >= loaded_.end) {
        const auto run = std::ranges::upper_bound(runs_, range.begin, {}, &Range::end);
        if (run == runs_.end()) return {};
        range.begin = std::max(range.begin, run->begin);
        if (range.empty()) return {};
        const uint64_t page = range.begin & -kMinPageSize;
        const size_t size = memory_.read(page, buffer_.get(), std::min(run->end - page, kWindowBytes));
        loaded_ = Range::sized(page, size);
        if (size != 0) break;
        if (!memory_.is_alive()) throw Error(kEndedFirst);
        unreadable_bytes_ += kMinPageSize;
        range.begin = page + kMinPageSize;
    }
    return {range.begin, {&buffer_[range.begin - loaded_.begin], range.clipped_to(loaded_).size()}};
}

}  // namespace memreel::collector
