#include "query/summary/failures.hpp"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/format.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxFailureCallers = 6;
// Throwing bad_alloc and aborting takes a few allocations, and an interpreter's traceback thousands. A thread
// that makes more than this has got over the failure.
constexpr uint64_t kAllocationsBeforeCrash = 200;
constexpr uint64_t kAllocationsBeforeExit = 20'000;
// A core dump or a last snapshot of a large heap takes a while.
constexpr double kSecondsBeforeEnd = 30;

// How many allocations may follow a failure that this ending is due to. Nothing if no failure causes it.
std::optional<uint64_t> allowed_allocations(const Ending& ending) {
    constexpr int kCrashes[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGTRAP};
    if (ending.kind == EndKind::kSignal && std::ranges::count(kCrashes, static_cast<int>(ending.status)) != 0)
        return kAllocationsBeforeCrash;
    // A child's exit is seen, but only its parent learns of a signal.
    if (ending.kind == EndKind::kUnknown) return kAllocationsBeforeCrash;
    if (ending.kind == EndKind::kExit && ending.status != 0) return kAllocationsBeforeExit;
    return ending.kind == EndKind::kStopped ? std::optional<uint64_t>(0) : std::nullopt;
}

bool ends_the_run(const store::Trace& trace, const Note& failure) {
    std::optional<uint64_t> allowed = trace.ending() ? allowed_allocations(*trace.ending()) : std::nullopt;
    if (!allowed || trace.seconds(trace.duration() - failure.time) > kSecondsBeforeEnd) return false;
    const Catalog& catalog = trace.catalog();
    for (Step step = failure.step + 1; step < trace.steps();) {
        const store::ChunkRef& chunk = trace.chunk_at(step);
        const auto rows = trace.rows(chunk);
        for (; step < chunk.end_step(); ++step) {
            const Row& row = (*rows)[step - chunk.first_step];
            if (!is_allocation(row.kind) || row.thread != failure.thread) continue;
            const bool was_retried =
                row.block.size >= failure.size && catalog[row.block.site].stack == failure.stack;
            if (was_retried || (*allowed)-- == 0) return false;
        }
    }
    return true;
}

}  // namespace

Failures find_failures(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names, Step since,
                       Step until) {
    Failures failures;
    absl::flat_hash_map<std::pair<HeapId, StackId>, size_t> positions;
    const auto add = [&](const Note& note) {
        if (!heaps.is_total() && !heaps.contains(note.heap)) return;
        const auto [position, is_new] =
            positions.try_emplace({note.heap, note.stack}, failures.groups.size());
        if (is_new) failures.groups.push_back({.callers = names.callers(note.stack, kMaxFailureCallers)});
        FailureGroup& group = failures.groups[position->second];
        group.last = note;
        ++group.count;
        group.largest = std::max(group.largest, note.size);
    };
    trace.for_each_note({NoteKind::kFailedAllocation}, add, since, until);
    std::ranges::sort(failures.groups, std::greater(),
                      [](const FailureGroup& group) { return group.last.step; });
    failures.is_fatal = !failures.groups.empty() && ends_the_run(trace, failures.groups.front().last);
    return failures;
}

std::optional<FailedProcess> find_failed_process(const store::Trace& trace, const ProcessFamily& family) {
    std::optional<FailedProcess> first;
    for (const ProcessImage& image : family.images) {
        const bool is_later = first && first->image.end_ticks <= image.end_ticks;
        if (image.path == trace.path() || is_later || !image.ending || !allowed_allocations(*image.ending))
            continue;
        try {
            const store::Trace other(image.open());
            std::optional<Note> last;
            other.for_each_note({NoteKind::kFailedAllocation}, [&](const Note& note) { last = note; });
            if (last && ends_the_run(other, *last)) first = {image, last->size};
        } catch (const Error&) {
            // A relative's damage is for its own report to tell, and must not cost this one.
        }
    }
    return first;
}

std::string describe_failure(const FailedProcess& process) {
    return fmt::format("Out of memory: another process ended when a request for {} failed: {}",
                       describe_request(process.bytes), absl::StrJoin(process.image.process.command, " "));
}

std::string describe_request(uint64_t bytes) {
    if (bytes == UINT64_MAX) return "more bytes than 64 bits can count";
    const auto as_signed = static_cast<int64_t>(bytes);
    return as_signed < 0 ? fmt::format("{} ({} as a signed number)", format_bytes(bytes), as_signed)
                         : format_bytes(bytes);
}

}  // namespace memreel::query
