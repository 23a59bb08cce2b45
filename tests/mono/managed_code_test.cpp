#include <gmock/gmock.h>

#include "collector/managed/managed_heap.hpp"
#include "support/trace_builder.hpp"

namespace memreel::test {
namespace {

using ring::kYoung;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(ManagedFrames, AreFunctionIdsWithPlaceholders) {
    TraceBuilder builder;
    const ModuleId module = builder.definitions().module({.path = "/game.exe", .kind = ModuleKind::kManaged});
    ManagedCode& code = builder.managed_code();
    code.assemblies.push_back({module, "game", "mvid", false});
    code.types.push_back({AssemblyId{1}, ".Game", "Game", {}, true});
    code.methods.push_back({TypeId{1}, 0x06000001, 1, {TypeId{1}}, "Play", "void(int)", "Game:Play (int)"});
    const FrameId frame = builder.definitions().frame(module, 1);
    const auto trace = builder.finish();

    const store::FrameConverter& whole = trace->frames();
    EXPECT_EQ(whole[whole.locations(frame).front().function], "Game:Play (int)");
    EXPECT_EQ(whole.managed_code()[whole.function_of(frame)], code.methods[1]);
    EXPECT_EQ(whole.managed_code().assembly_of(whole.function_of(frame)), code.assemblies[1]);

    store::FrameConverter without_modules(trace->catalog().frames);
    without_modules.set_managed_code(code);
    EXPECT_EQ(without_modules[without_modules.locations(frame).front().function], "module#1+0x1");
    EXPECT_EQ(without_modules.function_of(frame), FunctionId::kNone);
}

TEST(ManagedHeap, FollowsMovesInAnyOrderAndEndsOnlyWhatWasSurveyed) {
    TraceBuilder builder;
    collector::ManagedHeap heap(builder, true);
    const SiteId site = builder.site(heap.id(), {"Spawn"});
    heap.allocate(0x100 | kYoung, 16, site);  // moves twice
    heap.allocate(0x200 | kYoung, 24, site);  // pinned, and dead by the second collection
    heap.allocate(0x300 | kYoung, 32, site);  // garbage
    heap.allocate(0x9000, 40, site);          // old garbage
    heap.move(0x7000, 0x8000);
    heap.move(0x100 | kYoung, 0x7000);
    heap.survive(0x200 | kYoung);
    heap.survive(0x400 | kYoung);  // its thread has yet to report it
    EXPECT_EQ(heap.collect(0, ring::Survey::kNursery, {}), 1U);
    heap.allocate(0x400 | kYoung, 48, site);
    heap.collect(0, ring::Survey::kNursery, {});
    heap.survive(0x8000);
    heap.collect(1, ring::Survey::kWholeHeap, {});
    const auto trace = builder.finish();

    std::vector<uint64_t> dead_bytes;
    for (const Note& note : all_notes(*trace)) dead_bytes.push_back(note.size);
    EXPECT_THAT(dead_bytes, ElementsAre(32, 24 + 48, 40));
    EXPECT_THAT(all_blocks(*trace, trace->censuses().back()),
                ElementsAre(FieldsAre(0x8000, 16, testing::_, 0, site, 1)));
}

}  // namespace
}  // namespace memreel::test
