#include "collector/translate/pool_translator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "collector/translate/heap_translator.hpp"

namespace memreel::collector {
namespace {

constexpr uint64_t kMinBackingBytes = 256;
// A call that has allocated more than this was probably left by an exception or a longjmp.
constexpr size_t kMaxHeldBlocks = 16;
// Fewer may well be faults of the program.
constexpr uint64_t kManyUnknownFrees = 20;

}  // namespace

void PoolTranslator::name_pools(const std::vector<std::string>& names) {
    for (const std::string& name : names) pools_.push_back({distinct_heap_name(name)});
}

// Null for a pool that an earlier attach has left hooked.
PoolTranslator::Pool* PoolTranslator::find(uint64_t number) {
    if (number >= pools_.size()) return nullptr;
    Pool& pool = pools_[number];
    if (pool.heap == nullptr) {
        pool.heap = &ingest_.open_heap(pool.name, HeapKind::kCustom);
        if (inherits_) pool.heap->inherit();
    }
    return &pool;
}

PoolTranslator::Call& PoolTranslator::call_of(uint32_t ring) {
    if (ring >= calls_.size()) calls_.resize(ring + 1);
    return calls_[ring];
}

void PoolTranslator::translate(const RecordView& record, ThreadState& thread) {
    Pool* pool = find(record[0]);
    if (pool == nullptr) return;
    if (record.kind == ring::Kind::kPoolResult) return finish_call(record, thread, *pool);
    if (record.kind == ring::Kind::kPoolFree) {
        if (pool->blocks.erase(record[1]) == 0 && !inherits_ && ++pool->unknown_frees == kManyUnknownFrees)
            suspect_other_functions(*pool);
        return ingest_.free(*pool->heap, record[1], thread.stack(record.stack()));
    }
    release_held(record.ring);
    Call& call = call_of(record.ring);
    call.pool = pool;
    call.old_address = record[1];
}

void PoolTranslator::suspect_other_functions(const Pool& pool) {
    ingest_.write_caveat(
        fmt::format("Many blocks were freed to {0} that it was not seen to allocate. If the pool has other "
                    "functions that allocate, name them too, as in --allocator '{0}|OTHER,FREE'.",
                    pool.name));
}

void PoolTranslator::finish_call(const RecordView& result, ThreadState& thread, Pool& pool) {
    const uint64_t address = result[2];
    const uint64_t size = result[3];
    Call& call = call_of(result.ring);
    const uint64_t old = call.pool == &pool && call.old_address == 0 ? 0 : result[1];
    const StackId stack = thread.stack(result.stack());
    const auto chunk = std::ranges::find_if(call.held, [&](const HeldBlock& held) {
        return address - held.range().begin < std::max<uint64_t>(held.range().size(), 1);
    });
    if (chunk != call.held.end()) {
        const Range range = chunk->range();
        // A wrapper of malloc has a chunk for each block, and no free space to show.
        const bool is_core = range.size() >= kMinBackingBytes && range.size() / 2 >= size;
        if (is_core) ingest_.add_core(*pool.heap, range.begin, range.size(), stack);
        backings_[range.begin] = {range.size(), true, is_core ? &pool : nullptr};
        call.held.erase(chunk);
        --held_blocks_;
    }
    release_held(result.ring);

    if (address == 0) {
        if (size != 0 || old == 0) return;
        pool.blocks.erase(old);
        return ingest_.free(*pool.heap, old, stack);
    }
    end_blocks_in(pool, Range::sized(address, std::max<uint64_t>(size, 1)), old);
    const SiteId site = thread.site(result.stack(), pool.heap->id(), ingest_.definitions());
    if (old == 0) {
        ingest_.allocate(*pool.heap, address, size, site);
    } else {
        pool.blocks.erase(old);
        ingest_.reallocate(*pool.heap, old, address, size, site);
    }
    pool.blocks.insert(address);
}

void PoolTranslator::end_blocks_in(Pool& pool, Range range, uint64_t spared) {
    for (auto block = pool.blocks.lower_bound(range.begin);
         block != pool.blocks.end() && *block < range.end;) {
        if (*block == spared) {
            ++block;
            continue;
        }
        for (Call& call : calls_) {
            if (call.pool == &pool && call.old_address == *block) call.old_address = 0;
        }
        ingest_.free(*pool.heap, *block);
        block = pool.blocks.erase(block);
    }
}

// Ends the ring's call.
void PoolTranslator::release_held(uint32_t ring) {
    Call& call = call_of(ring);
    call.pool = nullptr;
    for (const HeldBlock& held : call.held) {
        const RecordView record{held.words.data(), 0, ring, static_cast<uint16_t>(held.words.size()),
                                ring::Kind::kMalloc};
        if (!take_allocation(record, record[0], record[1])) malloc_.allocate(record, threads_[ring]);
    }
    held_blocks_ -= call.held.size();
    call.held.clear();
}

void PoolTranslator::release_held_block(uint64_t address) {
    for (uint32_t ring = 0; held_blocks_ != 0 && ring < calls_.size(); ++ring) {
        Call& call = calls_[ring];
        if (std::ranges::none_of(call.held,
                                 [&](const HeldBlock& held) { return held.range().begin == address; }))
            continue;
        Pool* pool = call.pool;
        release_held(ring);
        call.pool = pool;
    }
}

void PoolTranslator::flush() {
    for (uint32_t ring = 0; ring < calls_.size(); ++ring) release_held(ring);
}

bool PoolTranslator::intercept(const RecordView& record) {
    switch (record.kind) {
        case ring::Kind::kMalloc: return take_allocation(record, record[0], record[1]);
        case ring::Kind::kFree: return take_free(record[0]);
        case ring::Kind::kReallocIntent:
        case ring::Kind::kRealloc: return take_reallocation(record);
        case ring::Kind::kUnmap:
            for (Pool& pool : pools_) end_blocks_in(pool, Range::sized(record[0], record[1]));
            return false;
        // The ring passes to a thread that is in no call.
        case ring::Kind::kThreadStart: release_held(record.ring); return false;
        default: return false;
    }
}

bool PoolTranslator::take_allocation(const RecordView& record, uint64_t address, uint64_t size) {
    Call& call = call_of(record.ring);
    if (call.pool != nullptr && call.held.size() == kMaxHeldBlocks) release_held(record.ring);
    if (call.pool == nullptr) {
        if (size >= kMinBackingBytes) backings_[address] = {size};
        return false;
    }
    call.held.push_back({{record.words[0], record.clock(), address, size}});
    ++held_blocks_;
    return true;
}

bool PoolTranslator::take_free(uint64_t address) {
    release_held_block(address);
    const auto found = backings_.extract(address);
    if (!found) return false;
    const Backing& backing = found.mapped();
    for (Pool& pool : pools_) end_blocks_in(pool, Range::sized(address, std::max<uint64_t>(backing.size, 1)));
    if (backing.core_of != nullptr) ingest_.remove_core(*backing.core_of->heap, address, backing.size, {});
    return backing.is_chunk;
}

// The blocks in the old memory stay live, since the pool's own reallocation is what moves them.
bool PoolTranslator::take_reallocation(const RecordView& record) {
    release_held_block(record[0]);
    Call& call = call_of(record.ring);
    // A process with one thread announces no intent.
    if (const auto found = call.moving_chunk.begin == 0 ? backings_.find(record[0]) : backings_.end();
        found != backings_.end()) {
        const Backing backing = found->second;
        backings_.erase(found);
        if (backing.is_chunk) call.moving_chunk = Range::sized(record[0], backing.size);
        if (backing.core_of != nullptr)
            ingest_.remove_core(*backing.core_of->heap, record[0], backing.size, {});
    }
    if (record.kind == ring::Kind::kReallocIntent) return call.moving_chunk.begin != 0;

    const Range chunk = std::exchange(call.moving_chunk, {});
    const uint64_t address = record[1];
    const uint64_t size = record[2];
    if (chunk.begin == 0) {
        if (address != 0 && size >= kMinBackingBytes) backings_[address] = {size};
        return false;
    }
    if (address == 0 && size != 0) backings_[chunk.begin] = {chunk.size(), true};
    if (address != 0) backings_[address] = {size, true};
    return true;
}

}  // namespace memreel::collector
