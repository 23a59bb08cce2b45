// Batches, threads and queues must not show in the trace, and a slow sink must not hold up the source.

#include <fcntl.h>
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <latch>
#include <thread>

#include "base/background.hpp"
#include "store/random_events.hpp"
#include "store/sections/snapshot.hpp"
#include "store/verify.hpp"
#include "support/errors.hpp"

namespace memreel::test {
namespace {

// Long runs of allocations, frees and reallocations, as a program makes them, of which few contradict the
// table.
class BusyProgram {
public:
    BusyProgram(ingest::Ingest& trace, uint64_t seed) : trace_(trace), random_(seed) {
        for (const char* name : {"own", "forked", "shared"})
            heaps_.push_back({&trace.open_heap(name, HeapKind::kMalloc)});
        heaps_[1].heap->inherit();
        heaps_[2].heap->ignore_unknown_frees();
    }

    void run(size_t events) {
        for (; events != 0; --events) {
            trace_.at(trace_.time() + random_() % 2, static_cast<ThreadId>(random_() % 3));
            Heap& heap = heaps_[random_() % 8 % heaps_.size()];
            const uint64_t choice = random_() % 20;
            if (choice < 10) {
                trace_.allocate(*heap.heap, new_address(heap), random_() % 5000, any_site(heap));
            } else if (choice < 17) {
                trace_.free(*heap.heap, old_address(heap));
            } else {
                const uint64_t old = old_address(heap);
                trace_.reallocate(*heap.heap, old, new_address(heap), random_() >> 30, any_site(heap));
            }
        }
    }

private:
    struct Heap {
        ingest::LiveHeap* heap;
        std::vector<uint64_t> live;
    };

    bool errs() { return random_() % 500 == 0; }
    uint64_t new_address(Heap& heap) {
        if (!heap.live.empty() && errs()) return heap.live.back();
        return heap.live.emplace_back(random_() % 256 << 16 | random_() % 1024 * 8);
    }
    uint64_t old_address(Heap& heap) {
        if (heap.live.empty() || errs()) return 1;
        std::swap(heap.live[random_() % heap.live.size()], heap.live.back());
        const uint64_t address = heap.live.back();
        heap.live.pop_back();
        return address;
    }
    SiteId any_site(const Heap& heap) {
        CatalogBuilder& definitions = trace_.definitions();
        return definitions.site(
            {heap.heap->id(), {}, definitions.scope({}, "request", std::to_string(random_() % 20))});
    }

    ingest::Ingest& trace_;
    std::mt19937_64 random_;
    std::vector<Heap> heaps_;
};

std::string trace_on(size_t processors, uint64_t seed) {
    const store::StoreTuning tuning{.chunk_rows = 300 + seed * 400,
                                    .chunks_per_totals = 2,
                                    .census_page_blocks = 20,
                                    .smallest_census = 50,
                                    .max_bytes = seed == 3 ? 100'000 : UINT64_MAX,
                                    .processors = processors,
                                    .smallest_share = 4};
    Process process = kWithFreeStacks;
    process.sample_gap = seed % 3 == 1 ? 1000 : 0;
    const store::KeepLimits limits = seed == 2   ? store::KeepLimits{.bytes = 100'000}
                                     : seed == 4 ? store::KeepLimits{.time = 1ULL << 36}
                                                 : store::KeepLimits{};
    TraceBuilder builder(tuning, process, limits);
    RandomEvents awkward(builder, seed);
    BusyProgram busy(builder, seed);
    for (int round = 0; round < 6; ++round) {
        awkward.add(150);
        busy.run(1500);
        builder.write_residency(builder.time(), {{AreaKind::kAnonymous, "", builder.peak_bytes() % 4096}});
        builder.write_snapshot({.step = builder.next_step(), .time = builder.time()},
                               store::encode_snapshot({.first_edges = {0}}));
        busy.run(500);
        if (round % 3 != 1) continue;
        limits.any() ? builder.retire_unused(DefinitionSet(builder.definitions().catalog()))
                     : void(builder.retire_scopes({}));
    }
    const std::unique_ptr<store::Trace> trace = builder.finish();
    EXPECT_EQ(trace->dropped().has_value(), limits.any());
    EXPECT_THAT(store::verify(store::open_storage(builder.path())).trace_problems, testing::IsEmpty());
    return std::string(File(builder.path(), O_RDONLY).read_at(0, trace->storage().sections().back().end()));
}

TEST(Pipeline, WritesTheSameBytesOnAnyNumberOfProcessors) {
    for (uint64_t seed = 0; seed < 6 && !HasFailure(); ++seed) {
        const std::string alone = trace_on(1, seed);
        for (const size_t processors : {size_t{2}, 4 + 2 * seed})
            EXPECT_TRUE(trace_on(processors, seed) == alone) << "seed " << seed << " on " << processors;
    }
}

// Writes to a file, but after the first write only once the test has let it.
class HeldSink final : public store::Sink {
public:
    HeldSink(const std::string& path, std::shared_future<bool> may_write)
        : file_(store::FileSink::create(path)), may_write_(std::move(may_write)) {}

    void write_at(uint64_t offset, std::string_view bytes) override {
        if (std::exchange(has_written_, true) && !may_write_.get()) throw Error("the disk is full");
        file_->write_at(offset, bytes);
    }
    void truncate(uint64_t size) override { file_->truncate(size); }

private:
    std::unique_ptr<store::FileSink> file_;
    std::shared_future<bool> may_write_;
    bool has_written_ = false;
};

class PipelineWithHeldSink : public testing::Test {
protected:
    ScratchFile file;
    std::promise<bool> may_write;
    ingest::Ingest trace{
        std::make_unique<HeldSink>(file.path(), may_write.get_future()),
        {},
        {.chunk_rows = 500, .census_page_blocks = 20, .smallest_census = 50, .processors = 2}};
    BusyProgram program{trace, 1};
};

TEST_F(PipelineWithHeldSink, TakesEventsAndKnowsItsSizeMeanwhile) {
    program.run(10'000);
    trace.flush();
    const uint64_t size = trace.flushed_bytes();
    const std::future<void> written = trace.when_written();
    EXPECT_EQ(written.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
    may_write.set_value(true);
    written.wait();
    EXPECT_EQ(file.read().size(), size);
    EXPECT_EQ(store::Trace(file.path()).events(), trace.events());
}

TEST_F(PipelineWithHeldSink, ReportsAFailedWriteLater) {
    program.run(2000);
    may_write.set_value(false);
    EXPECT_THAT([&] { trace.confirm(); }, fails_with("the disk is full"));
}

TEST(Pipeline, WritesACensusInSlicesBetweenLaterChunks) {
    TraceBuilder builder({.chunk_rows = 64, .census_page_blocks = 2, .smallest_census = 1000});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    const SiteId site = builder.site(heap.id(), {"main"});
    uint64_t blocks = 0;
    while (!builder.has_housekeeping()) builder.allocate(heap, ++blocks << 16, 8, site);
    // The newest block came after the census began.
    const uint64_t counted = blocks - 1;
    for (; builder.has_housekeeping(); --blocks) builder.free(heap, blocks << 16);
    // One block in each page is the slowest to list. The next census would be due after four times as many.
    EXPECT_THAT(counted - blocks, testing::AllOf(testing::Gt(counted / 8), testing::Lt(counted)));

    const std::unique_ptr<store::Trace> trace = builder.finish();
    EXPECT_EQ(trace->censuses().front().step, counted);
    EXPECT_EQ(all_blocks(*trace, trace->censuses().front()).size(), counted);
}

TEST(PipelineThreads, KeepToFewAfterABurst) {
    constexpr size_t kBurst = 4;
    std::latch all_began(kBurst);
    std::vector<BackgroundTask> burst;
    for (size_t index = 0; index < kBurst; ++index)
        ASSERT_TRUE(burst.emplace_back([&] { all_began.arrive_and_wait(); }).offer());
    for (const BackgroundTask& task : burst) task.wait();

    // Threads that took turns would change at every task.
    size_t changes = 0;
    std::thread::id last;
    for (int round = 0; round < 50; ++round) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        const BackgroundTask task([&] {
            changes += std::exchange(last, std::this_thread::get_id()) != std::this_thread::get_id() ? 1 : 0;
        });
        ASSERT_TRUE(task.offer());
        ASSERT_TRUE(task.is_done_within(std::chrono::minutes(1)));
    }
    EXPECT_LT(changes, 25);
}

TEST(PipelineThreads, AllEndBeforeAFailureIsThrown) {
    std::atomic<size_t> ended = 0;
    const auto work = [&](size_t index) {
        if (index == 0) throw Error("the first failed");
        ++ended;
    };
    EXPECT_THAT([&] { run_on_threads(50, work); }, fails_with("the first failed"));
    EXPECT_EQ(ended, 49);
}

}  // namespace
}  // namespace memreel::test
