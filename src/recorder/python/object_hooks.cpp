#include "recorder/python/object_hooks.hpp"

#include "recorder/python/frame_check.hpp"
#include "recorder/python/thread_stacks.hpp"
#include "recorder/session/sampling.hpp"

namespace memreel::recorder::python {
namespace {

// PyMemAllocatorDomain, PyMemAllocatorEx and PyObjectArenaAllocator.
enum Domain : int { kRaw, kMemory, kObjects };
struct BlockAllocator {
    void* context;
    void* (*allocate)(void* context, size_t size);
    void* (*allocate_zeroed)(void* context, size_t count, size_t each);
    void* (*reallocate)(void* context, void* old, size_t size);
    void (*free)(void* context, void* block);
};
struct ArenaAllocator {
    void* context;
    void* (*allocate)(void* context, size_t size);
    void (*free)(void* context, void* arena, size_t size);
};

// The smaller requests are for the interpreter's stacks of frames, which a snapshot must scan as roots.
constexpr size_t kMinArenaBytes = 256 << 10;
// Python's debugging allocators put a header before a block.
constexpr uint64_t kMaxHeaderBytes = 32;

constinit struct {
    void (*get)(Domain, BlockAllocator*) = nullptr;
    void (*set)(Domain, BlockAllocator*) = nullptr;
    void (*get_arenas)(ArenaAllocator*) = nullptr;
    void (*set_arenas)(ArenaAllocator*) = nullptr;
    const char* (*stock_name)() = nullptr;  // null unless all three domains have stock allocators

    std::array<BlockAllocator, 3> next{};
    ArenaAllocator next_arenas{};
    std::atomic<bool> is_changing;
    std::atomic<bool> is_hooked;
    bool checks_frames = false;
} pymalloc;

MEMREEL_INLINE const BlockAllocator& next_allocator(Domain domain) {
    on_entering_hook();
    return pymalloc.next[domain];
}

Word word_of(const void* block) { return without_tag(reinterpret_cast<Word>(block)); }
// In a sampled recording, a large object's free must not take its block out of the sample before malloc's.
Word key_of(const void* block) { return ~word_of(block); }

// Brackets a call of the real allocator and its record.
class ObjectCall {
public:
    MEMREEL_INLINE ObjectCall() : had_gil_(std::exchange(in_allocator.has_gil, true)) {}
    ObjectCall(const ObjectCall&) = delete;
    MEMREEL_INLINE ~ObjectCall() { in_allocator.has_gil = had_gil_; }

    template <class Allocate>
    MEMREEL_INLINE void* run(Allocate allocate) const {
        if (pymalloc.checks_frames) [[unlikely]] {
            check_frames(Caller::here());
        }
        in_allocator.raw_block = 0;
        in_allocator.is_raw_resized = false;
        return allocate();
    }
    static MEMREEL_INLINE bool is_raw(const void* block) {
        return word_of(block) - in_allocator.raw_block <= kMaxHeaderBytes;
    }
    // Whether a new block is one of the heap `python`, and is not passed over by sampling.
    static MEMREEL_INLINE bool is_recorded(const void* block, size_t size) {
        return block != nullptr && !is_raw(block) && !in_allocator.is_checking && !skip_by_sampling(size);
    }

private:
    bool had_gil_;
};

MEMREEL_INLINE void record_object(const Caller& caller, const void* block, size_t size) {
    if (!ObjectCall::is_recorded(block, size)) return;
    ReentrancyGuard guard;
    if (!guard || !guard->records_python() || !keep_block(*guard, key_of(block))) return;
    guard->ring.write(Kind::kPythonAllocate, guard->stack_of(caller), word_of(block), size);
    guard->peak.allocated(word_of(block), size);
}

template <Domain kDomain>
void* allocate_object(void* context, size_t size) {
    const ObjectCall call;
    void* block = call.run([=] { return next_allocator(kDomain).allocate(context, size); });
    record_object(Caller::here(), block, size);
    return block;
}

template <Domain kDomain>
void* allocate_zeroed_object(void* context, size_t count, size_t each) {
    const ObjectCall call;
    void* block = call.run([=] { return next_allocator(kDomain).allocate_zeroed(context, count, each); });
    record_object(Caller::here(), block, count * each);
    return block;
}

// It needs no intent, as the GIL keeps other threads from getting the old block before this is published.
template <Domain kDomain>
void* reallocate_object(void* context, void* old, size_t size) {
    const ObjectCall call;
    void* block = call.run([=] { return next_allocator(kDomain).reallocate(context, old, size); });
    if (block == nullptr || (ObjectCall::is_raw(block) && in_allocator.is_raw_resized)) return block;
    if (old == nullptr || was_skipped_by_sampling(key_of(old))) {
        record_object(Caller::here(), block, size);
        return block;
    }
    ReentrancyGuard guard;
    if (!guard || !guard->records_python()) return block;
    const bool had_old = forget_block(key_of(old));
    const bool has_new = ObjectCall::is_recorded(block, size) && keep_block(*guard, key_of(block));
    const uint32_t stack = guard->stack_of(Caller::here());
    if (had_old && has_new) {
        guard->ring.write(Kind::kPythonReallocate, stack, word_of(block), size, word_of(old));
    } else if (has_new) {
        guard->ring.write(Kind::kPythonAllocate, stack, word_of(block), size);
    } else if (had_old) {
        guard->ring.write(Kind::kPythonFree, stack, word_of(old));
    }
    return block;
}

// Nothing here tells a small object from a large one, so the collector passes over a free of the latter.
template <Domain kDomain>
void free_object(void* context, void* block) {
    const ObjectCall call;
    if (block != nullptr && !was_skipped_by_sampling(key_of(block))) {
        if (ReentrancyGuard guard; guard && guard->records_python() && forget_block(key_of(block))) {
            guard->peak.before_freeing(word_of(block));
            guard->ring.write(Kind::kPythonFree,
                              guard->wants_free_stacks() ? guard->stack_of(Caller::here()) : 0,
                              word_of(block));
        }
    }
    next_allocator(kDomain).free(context, block);
}

void* note_raw(void* block) {
    in_allocator.raw_block = word_of(block);
    return block;
}

void* allocate_raw(void* context, size_t size) {
    return note_raw(next_allocator(kRaw).allocate(context, size));
}

void* allocate_zeroed_raw(void* context, size_t count, size_t each) {
    return note_raw(next_allocator(kRaw).allocate_zeroed(context, count, each));
}

void* reallocate_raw(void* context, void* old, size_t size) {
    in_allocator.is_raw_resized = true;
    return note_raw(next_allocator(kRaw).reallocate(context, old, size));
}

// A snapshot does not scan what an allocator has mapped, so an arena counts as that only if the hooks see all
// its objects.
void* allocate_arena(void* context, size_t size) {
    on_entering_hook();
    const bool was_hooked = pymalloc.is_hooked && in_allocator.has_gil;
    hook_objects();
    const auto allocate = [=] { return pymalloc.next_arenas.allocate(context, size); };
    if (!was_hooked || size < kMinArenaBytes) return allocate();
    const ReentrancyGuard guard;
    return guard && guard->records_python() ? guard.call_allocator(allocate) : allocate();
}

void free_arena(void* context, void* arena, size_t size) {
    on_entering_hook();
    if (const Interpreter* interpreter = known_interpreter();
        interpreter != nullptr && interpreter->is_finalizing() != 0)
        wait_for_readers();
    pymalloc.next_arenas.free(context, arena, size);
}

// Each hook keeps the context of the allocator beneath it. So a thread that is in the middle of a call may
// see any mixture of the old members and the new.
void install(Domain domain, BlockAllocator hooks) {
    pymalloc.get(domain, &pymalloc.next[domain]);
    hooks.context = pymalloc.next[domain].context;
    if (hooks.free == nullptr) hooks.free = pymalloc.next[domain].free;
    before_installing_hook();
    pymalloc.set(domain, &hooks);
}

template <Domain kDomain>
void install_object_hooks() {
    install(kDomain, {nullptr, allocate_object<kDomain>, allocate_zeroed_object<kDomain>,
                      reallocate_object<kDomain>, free_object<kDomain>});
}

void install_all_domains() {
    const ring::Control* control = session.control();
    pymalloc.checks_frames = control != nullptr && control->options.check_python;
    install(kRaw, {nullptr, allocate_raw, allocate_zeroed_raw, reallocate_raw, nullptr});
    install_object_hooks<kMemory>();
    install_object_hooks<kObjects>();
    pymalloc.is_hooked = true;
}

void install_arena_hooks() {
    ArenaAllocator hooks{pymalloc.next_arenas.context, allocate_arena, free_arena};
    before_installing_hook();
    pymalloc.set_arenas(&hooks);
}

}  // namespace

constinit thread_local AllocatorCall in_allocator;

bool find_allocator_interface(const MappedElf& module) {
    pymalloc.is_hooked = false;
    return look_up(module, "PyMem_GetAllocator", pymalloc.get) &&
           look_up(module, "PyMem_SetAllocator", pymalloc.set) &&
           look_up(module, "PyObject_GetArenaAllocator", pymalloc.get_arenas) &&
           look_up(module, "PyObject_SetArenaAllocator", pymalloc.set_arenas) &&
           look_up(module, "_PyMem_GetCurrentAllocatorName", pymalloc.stock_name);
}

// Python 3.12 cannot name its allocators this early. A build without pymalloc has malloc in all domains.
void hook_default_allocators() {
    BlockAllocator raw{};
    BlockAllocator objects{};
    pymalloc.get(kRaw, &raw);
    pymalloc.get(kObjects, &objects);
    if (objects.allocate != raw.allocate && !pymalloc.is_hooked) install_all_domains();
}

void hook_objects() {
    if (pymalloc.is_changing.exchange(true)) return;
    if (const char* name = pymalloc.stock_name()) {
        pymalloc.is_hooked = false;
        // With PYTHONMALLOC=malloc, each object is a block of malloc.
        if (!std::string_view(name).starts_with("malloc")) install_all_domains();
    }
    pymalloc.is_changing = false;
}

void hook_arenas() {
    pymalloc.get_arenas(&pymalloc.next_arenas);
    install_arena_hooks();
}

void restore_arena_hooks() {
    ArenaAllocator present{};
    pymalloc.get_arenas(&present);
    if (present.allocate == pymalloc.next_arenas.allocate) install_arena_hooks();
}

bool objects_are_out_of_reach() { return !pymalloc.is_hooked && pymalloc.stock_name() == nullptr; }

}  // namespace memreel::recorder::python
