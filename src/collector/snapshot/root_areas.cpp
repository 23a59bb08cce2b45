#include "collector/snapshot/root_areas.hpp"

#include "collector/launch/preload.hpp"
#include "collector/machine.hpp"
#include "collector/residency/resident_areas.hpp"
#include "collector/snapshot/musl_memory.hpp"
#include "collector/snapshot/threads/thread_layout.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {
namespace {

constexpr uint64_t kMaxStackGuardBytes = 1 << 20;
// glibc gives a block of this size a mapping of its own, which may have any neighbours.
constexpr uint64_t kMinOwnMappingBytes = 64 << 10;
// So that the offset of an edge fits 32 bits.
constexpr uint64_t kMaxAreaBytes = uint64_t{1} << 31;

// The start of each of glibc's heaps but the main one.
struct GlibcHeapHeader {
    uint64_t arena;
    uint64_t previous;
    uint64_t size;
    uint64_t accessible_size;

    bool is_plausible() const {
        const uint64_t arena_offset = arena % kArenaWindow;
        return arena_offset >= sizeof *this && arena_offset <= 2 * sizeof *this &&
               previous % kArenaWindow == 0 && size != 0 && size <= accessible_size &&
               accessible_size <= kArenaWindow;
    }
};

// A file or device that is shared with other processes holds no pointers of this one.
bool may_hold_pointers(const ScannedMapping& mapping) {
    if (!mapping.writable || mapping.name.starts_with(std::string("/memfd:") + ring::kMemoryName))
        return false;
    if (mapping.name.starts_with("/dev/zero") || mapping.name.starts_with("/memfd:")) return true;
    return !mapping.shared && !mapping.name.starts_with("/dev/");
}

// Their tables point to the start of each run of blocks.
bool is_allocator_library(std::string_view name) {
    return name.starts_with("libjemalloc") || name.starts_with("libtcmalloc") ||
           name.starts_with("libmimalloc") || name.starts_with("libtbbmalloc");
}

// Paints the address space from the least certain knowledge to the most certain, each step over the last.
class RootFinder {
public:
    RootFinder(const ProcessView& process, const HeapLayout& layout, const BlockIndex& blocks)
        : process_(process), layout_(layout), blocks_(blocks) {
        for (const HeapLayout::Mapping& mapping : layout.mappings)
            recorded_.assign(mapping.range, mapping.by_allocator);
        const ScannedMapping* below = nullptr;
        for (const ScannedMapping& mapping : process.memory.mappings()) {
            if (may_hold_pointers(mapping)) paint_mapping(mapping, below);
            below = &mapping;
        }
        paint_modules();
        for (const Range& area : layout.recorder_areas) areas_.erase(area);
        paint_threads();
        for (const Range& core : layout.cores) areas_.erase(core);
    }

    std::vector<RootArea> areas() const {
        std::vector<RootArea> found;
        for (auto& [range, area] : areas_.entries()) {
            for (uint64_t begin = range.begin; begin < range.end; begin += kMaxAreaBytes) {
                found.push_back(area);
                found.back().range = Range::sized(begin, kMaxAreaBytes).clipped_to(range);
            }
        }
        return found;
    }

private:
    void paint(Range range, RootKind kind, std::optional<size_t> owner = {}, std::string name = {}) {
        if (!range.empty()) areas_.assign(range, {{}, kind, owner, std::move(name)});
    }

    void paint_mapping(const ScannedMapping& mapping, const ScannedMapping* below) {
        if (mapping.name == "[stack]") {
            main_stack_ = mapping.range;
            return paint(mapping.range, RootKind::kStack);
        }
        if (is_thread_stack(mapping, below)) {
            // glibc keeps the stacks of threads that have ended. Those in use are painted later.
            if (std::ranges::count(process_.threads, 0, &ThreadContext::stack_pointer) != 0)
                paint(mapping.range, RootKind::kStack);
        } else if (!layout_.has_all_blocks) {
            return paint(mapping.range, RootKind::kMapping, {}, "memory that is older than the trace");
        } else if (layout_.uses_musl) {
            paint_beside_musls_groups(mapping);
        } else if (mapping.name != "[heap]" && !has_small_malloc_block(mapping.range)) {
            paint(mapping.range, RootKind::kMapping, {}, mapping.name);
            erase_glibc_heaps(mapping.range);
        }
        for (const auto& [range, by_allocator] : recorded_.overlapping(mapping.range)) {
            const Range part = range.clipped_to(mapping.range);
            areas_.erase(part);
            if (!by_allocator && !has_small_malloc_block(part))
                paint(part, RootKind::kMapping, {}, mapping.name);
        }
    }

    // musl's malloc also gets the unused ends of each module's pages, and keeps its tables in the break.
    void paint_beside_musls_groups(const ScannedMapping& mapping) {
        if (mapping.name == "[heap]" ||
            (mapping.is_file() && module_at(process_.modules, mapping.range.begin)))
            return;
        paint(mapping.range, RootKind::kMapping, {}, mapping.name);
        for (const Range& group : find_malloc_groups(process_.memory, mapping.range)) areas_.erase(group);
        for (const MappedModule& module : process_.modules) {
            for (const Range& data : module.data)
                areas_.erase(own_pages_around(data).clipped_to(mapping.range));
        }
    }

    // glibc maps a stack without going through mmap's hook, and puts a guard below it.
    bool is_thread_stack(const ScannedMapping& mapping, const ScannedMapping* below) const {
        return mapping.name.empty() && below != nullptr && below->range.end == mapping.range.begin &&
               !below->accessible && below->name.empty() && below->range.size() <= kMaxStackGuardBytes &&
               recorded_.containing(mapping.range.begin) == nullptr;
    }

    bool has_small_malloc_block(Range range) const {
        for (size_t block = blocks_.first_from(range.begin);
             block < layout_.addresses.size() && layout_.addresses[block] < range.end; ++block) {
            // A small block keeps its own mapping if realloc has shrunk it, and then follows a bare header.
            if (layout_.owner_of(block) != HeapLayout::Owner::kCustom &&
                layout_.sizes[block] < kMinOwnMappingBytes && layout_.addresses[block] % kMinPageSize != 16 &&
                layout_.addresses[block] % kMinPageSize != 0) {
                return true;
            }
        }
        return false;
    }

    void erase_glibc_heaps(Range range) {
        for (uint64_t window = (range.begin + kArenaWindow - 1) & -kArenaWindow; window < range.end;
             window += kArenaWindow) {
            if (!process_.memory.is_populated(window)) continue;
            const auto header = process_.memory.read<GlibcHeapHeader>(window);
            if (header && header->is_plausible()) areas_.erase(Range::sized(window, header->accessible_size));
        }
    }

    // An allocator may carve its blocks from a static array. They are no roots, and nor are the headers
    // between.
    void erase_blocks_in(Range data) {
        constexpr uint64_t kMaxHeaderBytes = 16;
        Range run;
        for (size_t block = blocks_.first_from(data.begin);
             block < layout_.addresses.size() && layout_.addresses[block] < data.end; ++block) {
            const Range extent = blocks_.extent_of(block);
            if (extent.begin > run.end + kMaxHeaderBytes) areas_.erase(std::exchange(run, extent));
            run.end = std::max(run.end, extent.end);
        }
        areas_.erase(run);
    }

    void paint_modules() {
        for (size_t index = 0; index < process_.modules.size(); ++index) {
            const MappedModule& module = process_.modules[index];
            for (const Range& data : module.data) {
                if (is_recorder_mapping(module.path, layout_.recorder_file) ||
                    is_allocator_library(module.file_name())) {
                    areas_.erase(own_pages_around(data));
                } else {
                    paint(data, RootKind::kVariable, index);
                    erase_blocks_in(data);
                }
            }
        }
    }

    bool has_guard_below(uint64_t address) const {
        const ScannedMapping* mapping = process_.memory.mapping_at(address);
        const ScannedMapping* below =
            mapping != nullptr ? process_.memory.mapping_at(mapping->range.begin - 1) : nullptr;
        return below != nullptr && !below->accessible;
    }

    // The stack that the thread began on. It may be running on another, such as a fiber's.
    Range home_stack_of(const ThreadContext& thread) const {
        if (thread.stack_pointer >= main_stack_.begin && thread.stack_pointer <= main_stack_.end)
            return main_stack_;
        // With musl the first thread's storage lies among blocks.
        if (layout_.uses_musl && !has_guard_below(thread.thread_pointer)) return {};
        // glibc puts a thread's storage at the top of its stack.
        const uint64_t inside = thread.thread_pointer != 0 ? thread.thread_pointer : thread.stack_pointer;
        const ScannedMapping* mapping = process_.memory.mapping_at(inside);
        // Memory that the program has provided is a block or a root already, and may hold more than the
        // stack.
        if (mapping == nullptr || !mapping->name.empty() || recorded_.containing(inside) != nullptr ||
            blocks_.find(inside) != BlockIndex::kNone || module_at(process_.modules, inside) != nullptr) {
            return {};
        }
        return {mapping->range.begin,
                thread.thread_pointer != 0 ? thread.thread_pointer : mapping->range.end};
    }

    void paint_threads() {
        std::vector<Range> used;
        for (const ThreadContext& thread : process_.threads) {
            Range stack = home_stack_of(thread);
            if (thread.stack_pointer >= stack.begin && thread.stack_pointer <= stack.end) {
                areas_.erase({stack.begin, thread.stack_pointer});
                stack.begin = thread.stack_pointer;
            }
            used.push_back(stack);
        }
        // The kernel may have joined the mappings of several stacks, so no thread's unused part may come
        // last.
        uint64_t storage_bytes = 0;
        for (const MappedModule& module : process_.modules) storage_bytes += module.storage.padded_bytes();
        for (size_t thread = 0; thread < used.size(); ++thread) {
            paint(used[thread], RootKind::kStack, thread);
            const uint64_t pointer = process_.threads[thread].thread_pointer;
            const ScannedMapping* mapping = process_.memory.mapping_at(pointer);
            if (mapping == nullptr) continue;
            if (layout_.uses_musl) {
                for (const Range& part : find_musl_thread_storage(process_.memory, pointer, process_.modules))
                    paint(part, RootKind::kThreadStorage, thread);
                continue;
            }
            Range storage = thread_storage_around(pointer, storage_bytes).clipped_to(mapping->range);
            if (used[thread].end == pointer) storage.begin = std::max(storage.begin, used[thread].begin);
            paint(storage, RootKind::kThreadStorage, thread);
        }
    }

    const ProcessView& process_;
    const HeapLayout& layout_;
    const BlockIndex& blocks_;
    RangeMap<bool> recorded_;  // true if the allocator has made the mapping
    RangeMap<RootArea> areas_;
    Range main_stack_;
};

}  // namespace

std::vector<RootArea> find_root_areas(const ProcessView& process, const HeapLayout& layout,
                                      const BlockIndex& blocks) {
    return RootFinder(process, layout, blocks).areas();
}

}  // namespace memreel::collector
