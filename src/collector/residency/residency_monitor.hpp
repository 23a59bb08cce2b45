#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "collector/residency/level_log.hpp"
#include "collector/residency/resident_areas.hpp"
#include "collector/residency/scan_schedule.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

// Follows the resident memory of one image, in two ways. A level is one number, and cheap enough to read at
// every turn. A scan finds every resident page, and is taken when the ScanSchedule can afford it.
class ResidencyMonitor {
public:
    struct Scan {
        std::vector<ScannedMapping> mappings;
        uint64_t most_resident_bytes = 0;
        Ticks cost = 0;
        Step step = 0;  // the rows before it began
        std::optional<PageStates> states;
        Ticks states_cost = 0;
        bool lacks_states = false;  // they are still to be read
    };
    enum class Occasion : uint8_t {
        kRoutine,
        kPeak,    // a thread waits, but should not for long
        kAwaited  // the process is ending, or the user has asked
    };

    ResidencyMonitor(ingest::Ingest& ingest, PageScanner pages, ScanSchedule schedule, bool is_attached);

    // A mark is worth a scan, so the schedule is told how many there have been.
    void count_marks(uint64_t marks) { marks_ = marks; }
    bool scan_is_due(Ticks now) const { return pages_ && schedule_.due(state(now)); }
    bool wants_mark(Ticks now) const { return pages_ && schedule_.wants_mark(state(now)); }
    bool wants_peak(Ticks now) const { return pages_ && schedule_.wants_peak(state(now)); }

    void read_level(Ticks now);
    // Nothing if the image is gone, or /proc is closed to the collector. The trace then gets a caveat.
    // A long scan runs on another thread, and `meanwhile` is called again and again until it is done.
    std::optional<Scan> scan(Occasion occasion, const std::function<void()>& meanwhile);
    // Adds the states of the pages, which takes longer than the scan. They hardly change when the program
    // frees a peak, so it need not wait for this.
    void read_states(Scan& scan, Ticks now);
    // Call once the trace has every record from before the scan, so that each page found has its allocation.
    void write(const Scan& scan, Ticks now, const Landmarks& landmarks, const RecorderMemory& recorder);

    std::optional<Ticks> unflushed_since() const { return levels_.waiting_since(); }
    void flush() { ingest_.write_resident_levels(levels_.take()); }

    void close_files() {
        if (pages_) pages_->close();
    }

    // The last reading found no memory, so the process has ended or run another program.
    bool has_lost_sight() const { return resident_.time != 0 && resident_.bytes == 0; }
    // As last read, with the recorder's share.
    uint64_t resident_bytes() const { return resident_.bytes; }
    // The most that a scan found, without the recorder's share.
    std::optional<uint64_t> peak_bytes() const { return peak_bytes_; }

private:
    ScanSchedule::State state(Ticks now) const {
        return {now, ingest_.next_step(), ingest_.live_bytes(), resident_.bytes, marks_};
    }
    uint64_t read_recorded_peak();
    void add_states(Scan& scan);

    ingest::Ingest& ingest_;
    std::optional<PageScanner> pages_;
    ScanSchedule schedule_;
    LevelLog levels_;
    ResidentLevel resident_;
    std::optional<uint64_t> peak_bytes_;
    uint64_t highest_level_ = 0;
    std::optional<uint64_t> earlier_peak_;  // from before an attach, and known from the first scan on
    uint64_t marks_ = 0;
    // Microseconds for each GiB that is resident, as last measured. Huge pages make both far smaller.
    Ticks scan_rate_ = 4'000;
    Ticks states_rate_ = 8'000;
};

}  // namespace memreel::collector
