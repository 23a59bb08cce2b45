// What the random traces do not reach: names that users type, paging, depth, threads and cancelling.

#include <future>

#include "query/address/address_history.hpp"
#include "query/address/address_map.hpp"
#include "query/check/usage.hpp"
#include "query/lifetimes/lifetimes.hpp"
#include "query/model.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/tree.hpp"
#include "query/tree/tree_question.hpp"
#include "support/errors.hpp"

namespace memreel::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> outline(const store::Trace& trace, const query::TreeShape& shape) {
    const auto groups = query::group_blocks(trace, trace.steps(), query::Measure::kLive, {{trace, ""}},
                                            query::SizeDetail::kNone);
    std::vector<std::string> lines;
    query::walk_tree(trace, groups, shape, [&](const query::TreeNode& node) {
        lines.push_back(fmt::format("{} {} {} -{}", node.depth, node.name, node.bytes, node.pruned.bytes));
    });
    return lines;
}

TEST(Names, StacksOfOneListAreToldApart) {
    TraceBuilder builder;
    const std::vector stacks = {builder.stack({"main", "old_space", "grow", "reserve", "map", "xmalloc"}),
                                builder.stack({"main", "load", "read"}),
                                builder.stack({"main", "new_space", "grow", "reserve", "map"}),
                                builder.stack({"main", "code", "map"})};
    const auto trace = builder.finish();
    std::vector<std::string> labels;
    for (const std::vector<store::Location>& callers :
         query::SiteNames(*trace, {}).distinct_callers(stacks, 2)) {
        labels.emplace_back();
        for (const store::Location& caller : callers) labels.back() += trace->frames()[caller.function] + "<";
    }
    EXPECT_THAT(labels, ElementsAre("map<<old_space<", "read<load<", "map<<new_space<", "map<code<"));
}

TEST(Names, UnknownOnesListTheNearest) {
    TraceBuilder builder;
    builder.create_heap("entities", HeapKind::kCustom, {});
    for (const char* mark : {"level", "boss", "boss", "at:2"})
        builder.note({.kind = NoteKind::kMark, .text = mark});
    const auto trace = builder.finish();
    const auto time = [&](const char* text) {
        return query::resolve_time(*trace, text, {*trace, ""}).events;
    };

    EXPECT_THAT([&] { query::HeapSelection(*trace, "entitys"); }, fails_with("nearest are 'entities'"));
    EXPECT_THAT([&] { time("mark:levle"); }, fails_with("nearest are 'level'"));
    EXPECT_THAT([&] { time("mark:boss"); }, fails_with("from 'mark:boss:1' to 'mark:boss:2'"));
    EXPECT_THAT([&] { time("mark:boss:3"); }, fails_with("from 'mark:boss:1' to 'mark:boss:2'"));
    EXPECT_THAT([&] { time("-1s"); }, fails_with("is not a time"));
    EXPECT_THAT([] { query::parse_axes("heap,stak"); }, fails_with("nearest are 'stack'"));
    EXPECT_THAT([] { query::parse_axes(" , "); }, fails_with("no axis is named"));
    EXPECT_EQ(time("MARK:boss:2"), 4);
    EXPECT_EQ(time("mark:at:2"), 5);
    EXPECT_EQ(time("@99999999999999999999999"), 5);
}

TEST(Names, PerspectivesAreListsOfAxes) {
    EXPECT_EQ(query::parse_axes("Heap/Stack"), query::parse_axes("HEAP, stack\r"));
    EXPECT_EQ(query::parse_axes("Heap/Stack (Reverse)"), query::parse_axes("heap,callers"));
    EXPECT_EQ(query::parse_axes("heap-asset-type-asset-path"),
              query::parse_axes("heap,asset-type,asset-path,stack"));
    EXPECT_EQ(query::parse_axes("Asset Type/Heap,size"), query::parse_axes("asset-type,heap,size"));
    EXPECT_EQ(query::parse_axes("Heap/Component Type/Stack"), query::parse_axes("heap,component,stack"));
}

TEST(Names, SizeClassesHoldTheirSizes) {
    const auto name = [](uint64_t size) { return query::size_class_name(query::size_class_of(size)); };
    EXPECT_EQ(name(8), "0 to 8 B");
    EXPECT_EQ(name(9), "9 to 16 B");
    EXPECT_EQ(name(1024), "513 to 1024 B");
    EXPECT_EQ(name(1025), "over 1 to 2 KiB");
    EXPECT_EQ(name(UINT64_MAX), "over 8 to 16 EiB");
}

TEST(Tree, GivesPagesOfAnyNode) {
    TraceBuilder builder;
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    for (uint64_t size = 1; size <= 4; ++size) {
        builder.allocate(heap, 16 * size, size,
                         builder.site(heap.id(), {"main", fmt::format("f{}", size), "g"}));
    }
    const auto trace = builder.finish();
    EXPECT_THAT(
        outline(*trace, {.path = {"malloc", "main"}, .first_child = 1, .most_children = 2, .depth = 1}),
        ElementsAre("0 main 10 -5", "1 f3 3 -3", "1 f2 2 -2"));
    EXPECT_THAT(outline(*trace, {.path = {"malloc", "other"}}), ElementsAre("0 other 0 -0"));
}

TEST(Tree, TakesStacksOfAnyDepth) {
    constexpr size_t kFrames = 200'000;
    TraceBuilder builder;
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    builder.allocate(heap, 16, 7, builder.site(heap.id(), std::vector<std::string>(kFrames, "again")));
    const auto trace = builder.finish();
    EXPECT_EQ(outline(*trace, {.axes = query::parse_axes("stack,callers")}).back(), "400000 again 7 -0");
}

// Progress is reported once for every so many steps of the walk, so the reports measure its work.
TEST(Tree, DeepRecursionCostsNoStepForEachSiteAtEachLevel) {
    constexpr uint64_t kDepth = 4000;
    TraceBuilder builder(store::StoreTuning{});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    StackId stack = builder.stack({"again"});
    const FrameId again = builder.definitions().frame(builder.definitions().module({.path = "/bin/app"}), 1);
    for (uint64_t depth = 1; depth <= kDepth; ++depth) {
        builder.allocate(heap, 16 * depth, 1, builder.definitions().site({heap.id(), stack}));
        stack = builder.definitions().stack(stack, again);
    }
    const auto trace = builder.finish();
    size_t reports = 0;
    const auto nodes =
        query::nodes_of(*trace, query::tree_of(*trace, {}), [&](double) { return ++reports != 0; });
    EXPECT_LE(reports, 1);
    ASSERT_EQ(nodes.size(), 2 + kDepth);
    for (uint64_t depth = 1; depth <= kDepth; ++depth) ASSERT_EQ(nodes[1 + depth].bytes, kDepth + 1 - depth);
}

TEST(Names, ALongRunOfWrappersLeadsToItsCallerFromAnyDepth) {
    TraceBuilder builder;
    std::vector<std::pair<StackId, std::string>> expected;
    for (const size_t depth : {100, 40, 130, 2}) {
        std::vector<std::string> functions(depth, "std::copy_tree");
        expected.emplace_back(builder.stack(functions), "std::copy_tree");
        functions.insert(functions.begin(), {"main", "load"});
        expected.emplace_back(builder.stack(functions), "load");
        expected.emplace_back(builder.stack(std::vector<std::string>(depth, "MemTrace::HeapAllocate")), "");
    }
    const auto trace = builder.finish();
    query::SiteNames names(*trace, {});
    for (const auto& [stack, name] : expected)
        EXPECT_EQ(trace->frames()[names.allocation_site(stack).function], name);
}

TEST(Check, KnowsTheCaveatsOfTracesWithoutKinds) {
    TraceBuilder builder;
    builder.write_caveat("Libraries that were loaded with dlmopen have their own malloc, which is not seen.");
    builder.write_caveat("The program has a malloc of its own built in, whose blocks cannot be seen.");
    builder.write_caveat(
        "./tool is statically linked, so its memory cannot be recorded. Link it dynamically.");
    const auto trace = builder.finish();
    EXPECT_EQ(query::usage_of(*trace, {}).gaps.size(), 1);
    EXPECT_EQ(query::usage_of(*trace, {.strict = true}).gaps.size(), 2);
}

TEST(Queries, CanBeCancelled) {
    TraceBuilder builder;
    const Model model(builder, 1, 200);
    const auto trace = builder.finish();
    const query::BlockFilter all{{*trace, ""}};
    const query::Progress cancel = [](double) { return false; };
    for (const query::Measure measure : {query::Measure::kLive, query::Measure::kAllocated}) {
        EXPECT_THROW(query::group_blocks(*trace, 100, measure, all, query::SizeDetail::kClass, cancel),
                     query::Cancelled);
    }
    EXPECT_THROW(query::address_map(*trace, 100, all.heaps, {}, cancel), query::Cancelled);
    EXPECT_THROW(query::address_history(*trace, all, 10, cancel), query::Cancelled);
    EXPECT_THROW(query::measure_lifetimes(*trace, all.heaps, {}, cancel), query::Cancelled);
}

TEST(Queries, ShareATraceBetweenThreads) {
    TraceBuilder builder;
    const Model model(builder, 2, 500);
    const auto ask = [](const store::Trace& trace) {
        return std::tuple(outline(trace, {}), query::address_history(trace, {{trace, ""}}, 1000).lifetimes,
                          query::measure_lifetimes(trace, {trace, ""}, {}));
    };
    const auto alone = ask(*builder.finish());
    const store::Trace shared(builder.path());
    std::array<std::future<decltype(ask(shared))>, 4> answers;
    for (auto& answer : answers) answer = std::async(std::launch::async, ask, std::cref(shared));
    for (auto& answer : answers) EXPECT_TRUE(answer.get() == alone);
}

}  // namespace
}  // namespace memreel::test
