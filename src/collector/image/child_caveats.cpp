#include "collector/image/child_caveats.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace memreel::collector {
namespace {

// Loading the smallest dynamic program takes more page faults than this. A helper made by clone takes fewer.
constexpr uint64_t kMinFaultsOfProgram = 50;

constexpr std::string_view kKeepEnvironment =
    "Have it pass on LD_PRELOAD and MEMREEL_SESSION, or run the child under memreel directly";

}  // namespace

std::string describe(const UnrecordedProcess& process) {
    if (process.kind == UnrecordedProcess::Kind::kUnrecordable) return process.cause;
    if (process.kind == UnrecordedProcess::Kind::kRefused)
        return fmt::format("{} ran unrecorded: {}.", process.program, process.cause);
    return fmt::format(
        "{} ran unrecorded: its launcher bypasses libc's exec, and left the recorder out of its environment. "
        "{}.",
        process.program, kKeepEnvironment);
}

void ChildCaveats::say(const std::string& text, CaveatKind kind) {
    if (!context_.options.follow_children || !said_.insert(text).second) return;
    ingest_.write_caveat(text, kind);
    context_.warn_once(text);
}

void ChildCaveats::runs_program(const std::string& path, ring::SkipReason skip_reason) {
    if (!context_.options.follow_children) return;
    has_run_program_ = true;
    const std::string reason = context_.why_not_recorded(path, skip_reason);
    if (reason.empty()) return;
    lineage_.note_child();
    has_run_unrecordable_ = true;
    is_cut_off_ = is_cut_off_ || skip_reason != ring::SkipReason::kNone;
    say(reason, CaveatKind::kUnrecordableProgram);
}

void ChildCaveats::take_reports() {
    for (const UnrecordedProcess& process : lineage_.take_unrecorded()) {
        if (process.kind == UnrecordedProcess::Kind::kRefused) {
            ++refused_;
            say(describe(process), CaveatKind::kMissedProcess);
        } else if (process.kind == UnrecordedProcess::Kind::kUnrecordable) {
            has_run_unrecordable_ = is_cut_off_ = true;
            say(describe(process), CaveatKind::kUnrecordableProgram);
        } else if (const std::string reason = context_.why_not_recorded(process.program, {});
                   !reason.empty()) {
            // A program that was run through libc has its caveat already, perhaps under another path.
            if (!has_run_unrecordable_) say(reason, CaveatKind::kUnrecordableProgram);
        } else if (process.kind == UnrecordedProcess::Kind::kLacksRecorder && !is_cut_off_) {
            say(describe(process), CaveatKind::kMissedProcess);
        }
    }
}

bool ChildCaveats::needs_child_faults() const {
    return context_.options.follow_children && !has_run_program_ && !lineage_.process_has_had_child();
}

void ChildCaveats::notice_sanitizer(std::span<const ScannedMapping> mappings) {
    const auto is_sanitizer = [](const ScannedMapping& mapping) {
        return mapping.executable && mapping.name.find("san.so") != std::string::npos;
    };
    if (needs_child_faults() && std::ranges::any_of(mappings, is_sanitizer)) lineage_.note_child();
}

void ChildCaveats::check_child_faults(uint64_t faults, const std::string& program) {
    if (faults < kMinFaultsOfProgram || !needs_child_faults()) return;
    lineage_.note_child();
    say(fmt::format("{} started a child without libc's fork or exec, which ended unrecorded. {}.", program,
                    kKeepEnvironment),
        CaveatKind::kMissedProcess);
}

void ChildCaveats::finish(uint64_t unconnected_forks) {
    take_reports();
    if (unconnected_forks > refused_) {
        say(fmt::format("Forked children that could not reach the collector were not recorded: {}. A sandbox "
                        "may be the cause.",
                        unconnected_forks - refused_),
            CaveatKind::kMissedProcess);
    }
    if (refused_ > 1)
        say(fmt::format("In all, {} processes ran unrecorded.", refused_), CaveatKind::kMissedProcess);
}

}  // namespace memreel::collector
