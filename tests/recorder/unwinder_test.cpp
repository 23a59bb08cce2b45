#include "recorder/unwind/unwinder.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "recorder/fake_stack.hpp"
#include "recorder/unwind/stack_predictor.hpp"

namespace memreel::recorder {
namespace {

using ring::StackEnd;
using RuleKind = UnwindRule::Kind;
using Pcs = std::vector<uint64_t>;

// The return addresses of made-up functions. Each stands for 16 of them, which share its rule.
constexpr uint64_t kStart = 0x100000;    // the outermost
constexpr uint64_t kPlain = 0x100010;    // 32 bytes, found from sp
constexpr uint64_t kLarge = 0x100020;    // 5,008 bytes, found from sp
constexpr uint64_t kFramed = 0x100030;   // found from bp, which it saves
constexpr uint64_t kScratch = 0x100040;  // 32 bytes, found from sp; saves bp and keeps any value in it
constexpr uint64_t kJitted = 0x100050;   // laid out as kFramed, but has no table
constexpr uint64_t kData = 0x200000;     // no code at all

// The frame has its return address at the top, and perhaps the caller's bp below that.
UnwindRule rule_for_frame(RuleKind kind, int bytes, bool saves_bp) {
#if defined(__x86_64__)
    return UnwindRule(kind, bytes / 8, saves_bp ? 2 : 0);
#else
    return UnwindRule::of(kind, {bytes, bytes - 8, saves_bp ? std::optional(bytes - 16) : std::nullopt})
        .value();
#endif
}

class UnwinderTest : public testing::Test, public FakeStacks {
protected:
    UnwinderTest() {
        for (uint64_t i = 0; i < 16; ++i) {
            rules->add(kStart + i, UnwindRule(RuleKind::kOutermost));
            rules->add(kPlain + i, rule_for_frame(RuleKind::kFromSp, 32, false));
            rules->add(kLarge + i, rule_for_frame(RuleKind::kFromSp, 5008, false));
            rules->add(kFramed + i, rule_for_frame(RuleKind::kFromBp, 16, true));
            rules->add(kScratch + i, rule_for_frame(RuleKind::kFromSp, 32, true));
        }
        unwinder->open({.rules = rules.get(),
                        .fibers = fibers.get(),
                        .find_row = [](void*, uint64_t, CallFrameTable&) { return false; },
                        .rule_without_row =
                            [](void*, const Caller& at) {
                                return at.pc / 16 == kJitted / 16 ? UnwindRule::guessed()
                                                                  : UnwindRule(RuleKind::kNoInfo);
                            },
                        .memory = access()});
        give_room(Unwinder::kMaxCapacity);
        start_at(page(kPages) - 64);
    }

    void give_room(size_t frames) {
        room = std::vector<uint64_t>(Unwinder::bytes_for(frames) / 8);
        unwinder->use(room.data(), frames);
    }

    void start_at(uint64_t sp) { calls = {{kStart, sp, 0}}; }

    // Lays out the frame of a function that the innermost one calls. `value` is for a kScratch's bp.
    void call(uint64_t pc, uint64_t value = 0) {
        const Caller outer = calls.back();
        const uint64_t function = pc & -16;
        Caller at{pc, outer.sp - (function == kLarge ? 5008 : 32), outer.bp};
        store(outer.sp - 8, outer.pc);
        if (function >= kFramed) {
            store(outer.sp - 16, outer.bp);
            at.bp = function == kScratch ? value : outer.sp - 16;
        }
        calls.push_back(at);
    }

    // The innermost function moves to another stack, and its frame pointer stays behind.
    void switch_to(uint64_t sp) { calls.back().sp = sp; }

    Pcs walk() {
        hash = unwinder->walk(calls.back());
        Pcs pcs;
        for (const Unwinder::Frame& frame : unwinder->frames()) pcs.push_back(frame.at.pc);
        return pcs;
    }

    Pcs innermost(size_t count) const {
        Pcs pcs;
        for (const Caller& caller : std::span(calls).last(count)) pcs.push_back(caller.pc);
        return pcs;
    }
    Pcs all() const { return innermost(calls.size()); }

    std::unique_ptr<RuleCache> rules = std::make_unique<RuleCache>();
    std::unique_ptr<FiberPages> fibers = std::make_unique<FiberPages>();
    std::unique_ptr<Unwinder> unwinder = std::make_unique<Unwinder>();
    std::vector<uint64_t> room;
    std::vector<Caller> calls;
    uint64_t hash = 0;
};

TEST_F(UnwinderTest, FindsEachStackOfARandomProgramOnAThreadAndOnAFiber) {
    Pcs last;
    for (const uint64_t top : {kPages, kOwnPage - 1}) {
        start_at(page(top) - 64);
        std::mt19937 random(top);
        std::map<uint64_t, Pcs> by_hash;
        std::map<Pcs, uint64_t> by_stack;
        for (int i = 0; i < 3000; ++i) {
            calls.resize(std::max<int>(1, static_cast<int>(calls.size()) - static_cast<int>(random() % 6)));
            while (calls.size() < 30 && random() % 4 != 0)
                call(kPlain + random() % 5 * 16 + random() % 2, random());
            const Pcs found = walk();
            ASSERT_EQ(found, all());
            ASSERT_EQ(unwinder->end(), StackEnd::kWhole);
            ASSERT_EQ(by_hash.emplace(hash, found).first->second, found);
            ASSERT_EQ(by_stack.emplace(found, hash).first->second, hash);
            const auto same = static_cast<size_t>(std::ranges::mismatch(found, last).in1 - found.begin());
            ASSERT_LE(unwinder->take_unchanged(), same);
            last = found;
        }
    }
}

TEST_F(UnwinderTest, ReusesOuterFramesWithoutTheirRules) {
    for (const uint64_t pc : {kFramed, kScratch, kPlain, kPlain + 1}) call(pc);
    walk();
    unwinder->take_unchanged();
    rules->clear();
    rules->add(kPlain + 2, rule_for_frame(RuleKind::kFromSp, 32, false));
    calls.back().pc = kPlain + 2;
    EXPECT_EQ(walk(), all());
    EXPECT_EQ(unwinder->take_unchanged(), 4U);
}

TEST_F(UnwinderTest, MarksAStackThatStopsAtUnknownCode) {
    calls[0].pc = kData;
    call(kPlain);
    EXPECT_EQ(walk(), all());
    EXPECT_EQ(unwinder->end(), StackEnd::kNoUnwindInfo);
}

TEST_F(UnwinderTest, StopsWhereTheCreatorsStackHasGone) {
    // The stacks are neighbours, and nobody reports the loss.
    start_at(page(11) - 64);
    call(kPlain);
    call(kFramed);
    switch_to(page(10));
    call(kPlain + 1);
    EXPECT_EQ(walk(), all());
    EXPECT_FALSE(unwinder->is_provable());
    take_away(10);
    EXPECT_EQ(walk(), innermost(2));
    EXPECT_EQ(unwinder->end(), StackEnd::kNoUnwindInfo);
}

TEST_F(UnwinderTest, TriesNoChecksOfAStackThatItHasStrayedOnto) {
    start_at(page(12) - 64);
    for (const uint64_t pc : {kLarge, kPlain, kFramed}) call(pc);
    walk();
    ASSERT_TRUE(unwinder->is_provable());
    switch_to(page(5));
    call(kPlain + 1);
    take_away(11);
    EXPECT_EQ(walk(), innermost(4));
}

TEST_F(UnwinderTest, DoesNotTakeWhatLiesAboveAFiberForItsStack) {
    calls = {{kPlain, page(10), 0}};
    store(page(10) + 24, kData);
    call(kPlain + 1);
    walk();
    take_away(10);
    EXPECT_EQ(walk(), all());
}

TEST_F(UnwinderTest, NeitherAKnownCallSiteNorKnownPagesAloneExtendAFiber) {
    start_at(page(10) + 32);
    call(kPlain);
    ASSERT_EQ(walk(), all());
    ASSERT_TRUE(unwinder->is_provable());
    take_away(10);
    take_away(20);
    for (const Caller& top : {Caller{kPlain + 1, page(10), 0}, Caller{kPlain, page(20), 0}}) {
        calls = {top};
        EXPECT_EQ(walk(), all());
    }
}

TEST_F(UnwinderTest, DoesNotTrustAGuessedFrame) {
    start_at(page(10) + 64);
    call(kJitted);
    switch_to(page(500));
    EXPECT_EQ(walk(), innermost(1));
    switch_to(page(10) - 64);
    EXPECT_EQ(walk(), all());
    take_away(10);
    EXPECT_EQ(walk(), innermost(1));
}

TEST_F(UnwinderTest, AsksTheKernelOnceForEachPageBoundaryOfAFiber) {
    start_at(page(20) - 64);
    for (const uint64_t pc : {kLarge, kFramed, kLarge, kPlain}) call(pc);
    walk();
    const size_t first_copies = std::exchange(copies, 0);
    EXPECT_EQ(first_copies, 2U);
    unwinder->forget();
    EXPECT_EQ(walk(), all());
    EXPECT_TRUE(unwinder->is_provable());
    EXPECT_EQ(copies, 0U);

    take_away(19);
    ++fibers->unmappings;
    EXPECT_EQ(walk(), innermost(4));
}

TEST_F(UnwinderTest, SurvivesAnyContentsOfTheStack) {
    std::mt19937_64 random(1);
    for (uint64_t number = 1; number < kOwnPage; number += 2) take_away(number);
    const auto garbage = [&]() -> uint64_t {
        const uint64_t kind = random() % 8;
        return kind == 0  ? random()
               : kind < 4 ? page(0) + random() % (kOwnPage * 512) * 8
                          : kPlain + random() % 80;
    };
    for (uint64_t number = 0; number < kOwnPage; number += 2) {
        for (uint64_t at = page(number); at < page(number + 1); at += 8) store(at, garbage());
    }
    size_t frames = 0;
    for (int i = 0; i < 3000; ++i) {
        calls = {
            {kPlain + random() % 80, page(random() % kOwnPage & -2) + 8 + random() % 512 * 8, garbage()}};
        const Pcs found = walk();
        ASSERT_EQ(found.back(), calls[0].pc);
        frames += found.size();
    }
    EXPECT_GT(frames, 4000U);
}

TEST_F(UnwinderTest, AsksForRoom) {
    give_room(4);
    for (int i = 0; i < 3; ++i) call(kPlain);
    EXPECT_EQ(walk(), all());
    EXPECT_FALSE(unwinder->needs_room());
    call(kPlain + 1);
    EXPECT_EQ(walk(), innermost(4));
    EXPECT_TRUE(unwinder->needs_room());
    give_room(5);
    EXPECT_EQ(walk(), all());
}

TEST_F(UnwinderTest, ARecursionPastTheLimitCostsAFewNewFramesALevel) {
    constexpr size_t kDepth = 20'000;
    std::mt19937 random(1);
    size_t new_frames = 0;
    const auto walk_and_check = [&] {
        unwinder->walk(calls.back());
        const size_t size = unwinder->frames().size();
        new_frames += size - unwinder->take_unchanged();
        const bool fits = calls.size() <= ring::kMaxFrames;
        return unwinder->end() == (fits ? StackEnd::kWhole : StackEnd::kTruncated) &&
               (fits ? size == calls.size() : size >= Unwinder::kMinKeptFrames && size <= ring::kMaxFrames) &&
               unwinder->frames().front().at.sp == calls[calls.size() - size].sp && !unwinder->needs_room();
    };
    // Far from the limit, a walk at every seventh level is enough.
    const auto is_walked = [&] {
        return calls.size() % 7 == 0 || calls.size() - (ring::kMaxFrames - 8) < 16;
    };
    while (calls.size() < kDepth) {
        call(kPlain + random() % 2);
        ASSERT_TRUE(!is_walked() || walk_and_check()) << calls.size();
    }
    const Pcs deepest = walk();
    EXPECT_EQ(deepest, innermost(deepest.size()));
    for (; calls.size() > 1; calls.pop_back()) ASSERT_TRUE(!is_walked() || walk_and_check()) << calls.size();
    EXPECT_LT(new_frames, 6 * kDepth);
}

class StackPredictorTest : public UnwinderTest {
protected:
    // What a thread does for each allocation. `id` is that of the current stack. Returns the guess, or 0.
    uint32_t allocate(uint32_t id) {
        const size_t index = predictor->guess_for(calls.back());
        const uint32_t guess =
            predictor->is_worth_asking() ? predictor->prove(index, calls.back(), *unwinder) : 0;
        if (guess != 0) return guess;
        walk();
        predictor->learn(index, id, *unwinder);
        return 0;
    }

    uint32_t repeat(uint32_t id) {
        for (int i = 0; i < 4; ++i) allocate(id);
        return allocate(id);
    }

    // Two stacks that differ only in an outer frame.
    uint32_t allocate_by_path(uint32_t id) {
        calls.resize(1);
        for (const uint64_t pc : {kPlain + id, kFramed, kPlain}) call(pc);
        return allocate(id);
    }

    std::unique_ptr<StackPredictor> predictor = std::make_unique<StackPredictor>();
};

TEST_F(StackPredictorTest, LearnsALoopAndNoticesWhenItIsLeft) {
    for (uint32_t i = 0; i < 8; ++i) allocate_by_path(1 + i % 2);
    EXPECT_EQ(allocate_by_path(1), 1U);
    EXPECT_EQ(allocate_by_path(2), 2U);
    EXPECT_EQ(allocate_by_path(3), 0U);
}

TEST_F(StackPredictorTest, NeverGivesAWrongId) {
    std::mt19937 random(1);
    size_t guessed = 0;
    for (uint32_t i = 0; i < 5000; ++i) {
        const uint32_t id = 1 + (random() % 10 == 0 ? random() : i) % 3;
        const uint32_t guess = allocate_by_path(id);
        ASSERT_TRUE(guess == 0 || guess == id);
        guessed += guess != 0 ? 1 : 0;
    }
    EXPECT_GT(guessed, 2500U);
}

TEST_F(StackPredictorTest, NoticesAChangeOfAnyFrameAtAnyDepth) {
    const auto build = [&](uint32_t depth, uint32_t changed) {
        calls.resize(1);
        for (uint32_t frame = 0; frame < depth; ++frame) call(frame == changed ? kPlain + 1 : kPlain);
    };
    for (const uint32_t depth : {1, 2, 3, 4, 5, 6, 7, 8, 9, 63, 64}) {
        for (uint32_t changed = 0; changed < depth; ++changed) {
            build(depth, depth);
            ASSERT_EQ(repeat(depth), depth);
            build(depth, changed);
            ASSERT_EQ(predictor->prove(predictor->guess_for(calls.back()), calls.back(), *unwinder), 0U)
                << changed << " of " << depth;
        }
    }
    build(65, 65);
    EXPECT_EQ(repeat(65), 0U);
}

TEST_F(StackPredictorTest, ForgetsWhenItOrItsUnwinderIsToldTo) {
    call(kPlain);
    ASSERT_EQ(repeat(1), 1U);
    predictor->forget();
    EXPECT_EQ(allocate(1), 0U);
    ASSERT_EQ(repeat(1), 1U);
    unwinder->forget();
    EXPECT_EQ(allocate(1), 0U);
}

TEST_F(StackPredictorTest, DoesNotGuessAStackThatLeadsToAnother) {
    start_at(page(11) - 64);
    call(kFramed);
    switch_to(page(5));
    EXPECT_EQ(repeat(1), 0U);
}

TEST_F(StackPredictorTest, AnUnmappingVoidsOnlyTheGuessesForFibers) {
    call(kLarge);
    ASSERT_EQ(repeat(1), 1U);
    ++fibers->unmappings;
    EXPECT_EQ(allocate(1), 1U);

    start_at(page(11) - 64);
    call(kLarge);
    ASSERT_EQ(repeat(2), 2U);
    take_away(10);
    ++fibers->unmappings;
    EXPECT_EQ(allocate(3), 0U);
}

TEST_F(StackPredictorTest, RestsWhileItIsUseless) {
    call(kPlain);
    for (uint32_t id = 1; id < 20'000; ++id) allocate(id);
    EXPECT_FALSE(predictor->is_worth_asking());
}

}  // namespace
}  // namespace memreel::recorder
