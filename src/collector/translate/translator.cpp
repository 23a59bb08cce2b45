#include "collector/translate/translator.hpp"

#include <thread>

namespace memreel::collector {
namespace {

using ring::Kind;

// How long a thread may take to come out of realloc, before its block is ended without it.
constexpr auto kTimeout = std::chrono::milliseconds(250);
// A larger block may have a mapping of its own.
constexpr uint64_t kMaxArenaProofBytes = 32 << 20;

}  // namespace

Translator::Translator(ingest::Ingest& ingest, CodeMap& code, const RingMerger& merger, const Clock& clock,
                       std::optional<ForkPoint> inherited, Listener listener)
    : ingest_(ingest),
      code_(code),
      merger_(merger),
      clock_(clock),
      listener_(std::move(listener)),
      malloc_(ingest.open_heap("malloc", HeapKind::kMalloc)) {
    if (!inherited) return;
    is_forked_ = true;
    malloc_.inherit();
    landmarks_ = std::move(inherited->landmarks);
    inherited_bytes_ = inherited->live_bytes;
    knows_all_heaps_ = inherited->events != 0;
    for (auto& [handle, name] : inherited->heap_names) heaps_[handle].name = std::move(name);
    for (const auto& [kind, text] : inherited->scopes) {
        inherited_scope_ = ingest.definitions().scope(inherited_scope_, kind, text);
    }
}

void Translator::translate(std::span<const RecordView> batch) {
    threads_.resize(merger_.rings());
    while (!batch.empty()) {
        const auto few = batch.first(std::min(batch.size(), ingest::LiveTable::kMaxPrefetched));
        prefetch(few);
        translate_prefetched(few);
        batch = batch.subspan(few.size());
    }
}

void Translator::prefetch(std::span<const RecordView> records) {
    std::array<uint64_t, ingest::LiveTable::kMaxPrefetched> addresses;
    size_t count = 0;
    // A page that one of the last few records was on is in the cache already.
    for (const RecordView& record : records) {
        const uint64_t address = addresses[count] = record.words[ring::kHeaderWords];
        const uint64_t page = address / kPageSize;
        count += std::exchange(recent_pages_[page % recent_pages_.size()], page) != page ? 1 : 0;
        threads_[record.ring].prefetch(record.stack());
    }
    malloc_.prefetch(std::span(addresses).first(count));
}

// Flattened, so that the path from a record to its columns is one piece of code.
[[gnu::flatten]] void Translator::translate_prefetched(std::span<const RecordView> records) {
    for (const RecordView& record : records) {
        if (record.kind != Kind::kStack) stamp(record);
        if (record.kind == Kind::kMalloc) {
            const uint64_t address = record[0];
            if (pending_reallocations_ != 0) [[unlikely]] {
                settle_reallocation_of(address, record);
            }
            if (uint64_t& window = threads_[record.ring].malloc_window; window != address / kArenaWindow)
                [[unlikely]] {
                if (record[1] < kMaxArenaProofBytes) add_malloc_window(window = address / kArenaWindow);
            }
            ingest_.allocate(malloc_, address, record[1], site_of(record, malloc_.id()));
        } else if (record.kind == Kind::kFree) {
            ingest_.free(malloc_, record[0], stack_of(record));
        } else if (record.kind == Kind::kReallocIntent) {
            Reallocation& reallocation = threads_[record.ring].reallocation;
            if (reallocation.state != Reallocation::State::kPending) ++pending_reallocations_;
            reallocation = {Reallocation::State::kPending, record[0], record};
        } else if (record.kind == Kind::kRealloc) {
            finish_reallocation(record);
        } else if (record.kind < Kind::kMap) {
            translate_process(record);
        } else if (record.kind < Kind::kHeapCreate) {
            translate_mapping(record);
        } else if (record.kind == Kind::kManagedObject) {
            managed_.translate_object(record, threads_[record.ring]);
        } else if (record.kind == Kind::kManagedEvent) {
            managed_.translate_event(record, threads_[record.ring], threads_.size());
        } else {
            translate_api(record);
        }
    }
}

[[gnu::noinline]] void Translator::add_malloc_window(uint64_t window) {
    landmarks_.malloc_windows.insert(window);
}

[[gnu::noinline]] void Translator::finish_reallocation(const RecordView& result) {
    using State = Reallocation::State;
    const State state = std::exchange(threads_[result.ring].reallocation.state, State::kNone);
    if (state == State::kApplied) return;
    if (state == State::kPending) --pending_reallocations_;
    const uint64_t address = result[1];
    const uint64_t size = result[2];
    if (address == 0) {
        if (size == 0 && state != State::kReleased) ingest_.free(malloc_, result[0], stack_of(result));
        return;
    }
    if (pending_reallocations_ != 0) settle_reallocation_of(address, result);
    if (state == State::kReleased) {
        ingest_.allocate(malloc_, address, size, site_of(result, malloc_.id()));
    } else {
        ingest_.reallocate(malloc_, result[0], address, size, site_of(result, malloc_.id()));
    }
}

// If another thread got an address out of a realloc that has not returned, that realloc came first.
[[gnu::noinline]] void Translator::settle_reallocation_of(uint64_t address, const RecordView& next_owner) {
    if (!malloc_.is_live(address)) return;
    const auto racer = std::ranges::find_if(threads_, [&](const Thread& thread) {
        return thread.reallocation.state == Reallocation::State::kPending &&
               thread.reallocation.old_address == address;
    });
    if (racer == threads_.end()) return;

    const auto deadline = std::chrono::steady_clock::now() + kTimeout;
    std::optional<RecordView> result;
    while (!(result = merger_.find_after(racer->reallocation.intent, Kind::kRealloc)) &&
           std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    if (result) {
        ingest_.at(clock_.time_of(next_owner.clock()), racer->id());
        finish_reallocation(*result);
        racer->reallocation.state = Reallocation::State::kApplied;
        stamp(next_owner);
    } else {
        ingest_.release(malloc_, address);
        racer->reallocation.state = Reallocation::State::kReleased;
        --pending_reallocations_;
    }
}

}  // namespace memreel::collector
