#include "collector/translate/translator.hpp"

#include <algorithm>

#include "collector/old_heap/old_rows.hpp"

namespace memreel::collector {

using ring::Kind;

Translator::Translator(ingest::Ingest& ingest, CodeMap& code, const RingMerger& merger, const Clock& clock,
                       std::optional<ForkPoint> inherited, Listener listener)
    : ingest_(ingest),
      code_(code),
      merger_(merger),
      clock_(clock),
      is_forked_(inherited.has_value()),
      landmarks_(inherited ? std::move(inherited->landmarks) : Landmarks{}),
      malloc_(ingest, merger, clock, threads_, landmarks_, is_forked_),
      python_(ingest, code, malloc_.heap(), is_forked_),
      managed_(ingest, code),
      mappings_(ingest, managed_),
      heaps_(ingest, inherited),
      pools_(ingest, malloc_, threads_, is_forked_),
      process_(ingest, code, clock, landmarks_, heaps_, inherited, std::move(listener)) {}

void Translator::add_old_heap(const OldHeap& old, std::span<const ThreadContext> threads) {
    write_old_heap(old, ingest_, malloc_.heap(), code_);
    for (const Range& heap : old.arena_heaps) landmarks_.malloc_windows.insert(heap.begin / kArenaWindow);
    for (const ThreadContext& thread : threads) landmarks_.thread_pointers.insert(thread.thread_pointer);
}

void Translator::translate(std::span<const RecordView> batch) {
    threads_.resize(merger_.rings());
    while (!batch.empty()) {
        const bool is_plain = batch.front().kind <= Kind::kFree && !pools_.has_pools();
        size_t count = is_plain ? malloc_.translate_plain(batch) : 0;
        if (count == 0) translate_one(batch[count++]);
        batch = batch.subspan(count);
    }
    // Retirement would have to finish the housekeeping at once, so it waits unless it is long overdue.
    const size_t slack = ingest_.has_housekeeping() ? 2 : 1;
    if (ingest_.keeps_latest()) {
        if (definition_retirement_.is_due(ingest_.definitions(), slack)) retire_definitions();
    } else if (scope_retirement_.is_due(ingest_.definitions(), slack)) {
        retire_scopes();
    }
}

void Translator::note_failure(HeapId heap, const RecordView& record, ThreadState& thread) {
    ingest_.note({.kind = NoteKind::kFailedAllocation,
                  .heap = heap,
                  .stack = thread.stack(record.stack()),
                  .size = record[0],
                  .value = record[1]});
}

// Whatever remembers the id of a stack, scope, site or thread name must either add it here or forget it.
void Translator::retire_definitions() {
    DefinitionSet used(ingest_.definitions().catalog());
    for (ThreadState& thread : threads_) thread.prepare_retirement(used);
    managed_.forget_sites();
    ingest_.retire_unused(std::move(used));
    definition_retirement_.done(ingest_.definitions());
}

void Translator::retire_scopes() {
    std::vector<ScopeId> open;
    for (ThreadState& thread : threads_) {
        open.push_back(thread.scope);
        thread.forget_scoped_sites();
    }
    managed_.forget_sites();
    scope_retirement_.done(ingest_.definitions(), ingest_.retire_scopes(open));
}

void Translator::translate_one(const RecordView& record) {
    ThreadState& thread = threads_[record.ring];
    // A stack is a definition and no event, so it does not move the trace's time.
    if (record.kind != Kind::kStack && record.kind != Kind::kPythonStack)
        ingest_.at(clock_.time_of(record.clock()), thread.id());
    if (!pools_.has_pools() || !pools_.intercept(record)) translate_kind(record, thread);
}

// It has no default, so that the compiler names a new kind that is not handled.
void Translator::translate_kind(const RecordView& record, ThreadState& thread) {
    switch (record.kind) {
        case Kind::kMalloc: return malloc_.allocate(record, thread);
        case Kind::kFree: return malloc_.free(record, thread);
        case Kind::kReallocIntent: return malloc_.begin_reallocation(record, thread);
        case Kind::kRealloc: return malloc_.finish_reallocation(record, thread);

        case Kind::kFailedMalloc: return note_failure(malloc_.heap().id(), record, thread);
        case Kind::kFailedMap: return note_failure(ingest_.address_space(), record, thread);
        case Kind::kStack: return thread.define_stack(record, code_, ingest_.definitions());
        case Kind::kThreadStart: return process_.start_thread(record, thread);
        case Kind::kThreadName: return process_.rename_thread(record, thread);
        case Kind::kModuleLoad: return process_.load_module(record);
        case Kind::kModuleUnload: return code_.unload(record[0]);
        case Kind::kLibraryMapped: return code_.hold_library(record[0], record.text(1));
        case Kind::kFork: return process_.fork(record, thread);
        case Kind::kExec: return process_.exec(record);
        case Kind::kCaveat: return process_.caveat(record);
        case Kind::kOwnStack: return landmarks_.add_stack({record[0], record[1]});
        case Kind::kModuleQuery: return process_.ask_about_module(record);
        case Kind::kMark: return process_.mark(record, thread);
        case Kind::kScopePush: return process_.push_scope(record, thread);
        case Kind::kScopePop: return process_.pop_scope(record, thread);

        case Kind::kMap:
        case Kind::kUnmap:
        case Kind::kRemapIntent:
        case Kind::kRemap:
        case Kind::kStackMapped:
        case Kind::kStackJoined:
        case Kind::kSegmentAttach:
        case Kind::kSegmentDetach:
        case Kind::kReserve:
        case Kind::kRelease:
        case Kind::kCommit:
        case Kind::kDecommit: return mappings_.translate(record, thread);

        case Kind::kHeapCreate: return heaps_.create(record, thread);
        case Kind::kHeapDestroy:
        case Kind::kHeapReset:
        case Kind::kCoreAdd:
        case Kind::kCoreRemove:
        case Kind::kHeapAllocate:
        case Kind::kHeapReallocate:
        case Kind::kHeapFree: return heaps_.translate(record, thread);

        case Kind::kPoolCall:
        case Kind::kPoolResult:
        case Kind::kPoolFree: return pools_.translate(record, thread);

        case Kind::kManagedObject: return managed_.translate_object(record, thread);
        case Kind::kManagedEvent: return managed_.translate_event(record, thread, threads_.size());

        case Kind::kPythonAllocate: return python_.allocate(record, thread);
        case Kind::kPythonFree: return python_.free(record, thread);
        case Kind::kPythonReallocate: return python_.reallocate(record, thread);
        case Kind::kPythonStack: return python_.define_stack(record, thread);
        case Kind::kPythonEvent: return python_.translate_event(record, thread);
    }
    throw_overwritten();
}

}  // namespace memreel::collector
