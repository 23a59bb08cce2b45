#pragma once

#include <set>

#include "collector/recording_context.hpp"
#include "collector/residency/level_log.hpp"
#include "collector/residency/scan_schedule.hpp"
#include "collector/rings/shared_rings.hpp"
#include "collector/image/size_limit.hpp"
#include "collector/translate/translator.hpp"

namespace memreel::collector {

// Fills the trace of one image, from its rings and from the kernel's view of it.
class ImageRecording {
public:
    // What must be had while the process waits for its rings, and is sure to be there.
    struct Access {
        CodeMap::Source code;
        PageScanner pages;
    };

    ImageRecording(RecordingContext& context, SharedRings& rings, Clock& clock, ingest::Ingest& ingest,
               Process& process, Access access, std::optional<ForkPoint> inherited, ForkPoints& fork_points);

    // Takes all that is published now, and a sample of residency if one is due.
    void run_once();
    // The trace has reached its size limit, and takes no more.
    bool is_full() const { return full_; }
    std::optional<uint64_t> peak_resident_bytes() const { return peak_resident_bytes_; }
    void mark(std::string name);
    // Does what can wait, then sleeps until there is work.
    void rest();
    // Lets the program go, and completes the trace. Returns its size.
    uint64_t finish(Ending& ending);

private:
    void drain();
    void start_round();
    void finish_round();
    void read_level();
    void sample(uint32_t request);
    void retitle(std::vector<std::string> title);
    void watch_for_peak();
    ScanSchedule::State state() const;
    void note_program(const std::string& path, ring::SkipReason skip_reason);

    RecordingContext& context_;
    SharedRings& rings_;
    Clock& clock_;
    ingest::Ingest& ingest_;
    Process& process_;
    CodeMap code_;
    RingMerger merger_;
    Translator translator_;
    std::optional<PageScanner> pages_;
    ScanSchedule schedule_;
    ResidentLevel resident_;  // as last read, with the recorder's share
    std::optional<uint64_t> peak_resident_bytes_;
    LevelLog levels_;
    std::optional<SizeLimit> size_limit_;
    bool full_ = false;
    uint64_t signalled_marks_ = 0;
    std::set<std::string> unrecordable_;
};

}  // namespace memreel::collector
