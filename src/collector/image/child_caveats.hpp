#pragma once

#include <set>
#include <span>
#include <string>

#include "collector/image/lineage.hpp"
#include "collector/recording_context.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

// The sentence for a process that was refused or lacks the recorder.
std::string describe(const UnrecordedProcess& process);

// Says, in an image's trace and to the user, which of its children have no trace, and why.
class ChildCaveats {
public:
    ChildCaveats(RecordingContext& context, ingest::Ingest& ingest, Lineage& lineage)
        : context_(context), ingest_(ingest), lineage_(lineage) {}

    // The image is about to run a program, through libc.
    void runs_program(const std::string& path, ring::SkipReason skip_reason);
    // Takes what others have reported to the Lineage. Call it after a round, as a record may explain a
    // report.
    void take_reports();

    // A child that bypasses libc and ends quickly leaves one trace: the kernel adds its page faults to its
    // parent's count. That proves a missed child only where no other child is known.
    bool needs_child_faults() const;
    // LeakSanitizer's check runs in a child of that kind, which runs no program.
    void notice_sanitizer(std::span<const ScannedMapping> mappings);
    void check_child_faults(uint64_t faults, const std::string& program);

    // `unconnected_forks` is the recorder's count of forked children that got no rings.
    void finish(uint64_t unconnected_forks);

private:
    void say(const std::string& text, CaveatKind kind);

    RecordingContext& context_;
    ingest::Ingest& ingest_;
    Lineage& lineage_;
    std::set<std::string> said_;
    uint64_t refused_ = 0;
    bool has_run_program_ = false;
    bool has_run_unrecordable_ = false;
    bool is_cut_off_ = false;  // by a sandbox or a change of user, so no program that it runs can be recorded
};

}  // namespace memreel::collector
