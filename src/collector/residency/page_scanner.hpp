#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "collector/proc.hpp"
#include "model/residency.hpp"

namespace memreel::collector {

// One line of /proc/PID/maps, with what is resident in it.
struct ScannedMapping {
    Range range;
    std::string name;
    bool accessible = false;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    uint64_t file_offset = 0;
    uint64_t bytes = 0;
    uint64_t relocated_bytes = 0;  // of those, if it is a file's and not writable
    std::vector<Range> runs;       // may be left out if the mapping is not writable

    bool is_file() const { return name.starts_with('/'); }
};

// Reads which pages of a process are resident. It stays with the image that it was made for: after
// exec or exit, it finds nothing.
class PageScanner {
public:
    enum class Method : uint8_t {
        kScan,     // the PAGEMAP_SCAN request of Linux 6.7, whose cost follows the resident pages
        kEntries,  // smaps, and a pagemap entry for each page of the mappings that are partly resident
    };

    struct Refused : Error {
        using Error::Error;
    };

    explicit PageScanner(uint32_t pid, Method method = Method::kScan);

    // Gives up its three descriptors, and opens them for each use from now on. That is slower, and fails once
    // the process makes itself undumpable.
    void close();

    // In address order. Throws Refused if /proc cannot be read.
    std::vector<ScannedMapping> scan();
    // Much cheaper, and less exact. 0 if unknown.
    uint64_t resident_bytes();
    uint64_t most_resident_bytes() const;
    // Costs more than a scan. Nothing if the image is gone, or the kernel is older than Linux 4.14.
    std::optional<PageStates> page_states();

private:
    void open();
    bool is_same_image() const;
    std::vector<ScannedMapping> scan_open();
    bool is_alive() const;
    bool scan_all(std::vector<ScannedMapping>& mappings) const;
    bool is_too_much(const std::vector<ScannedMapping>& mappings);
    void read_all_entries(std::vector<ScannedMapping>& mappings) const;
    void read_entries(ScannedMapping& mapping, uint64_t& pages_left) const;

    Method method_;
    Descriptor pagemap_;
    int pagemap_error_ = 0;
    Descriptor statm_;
    uint32_t pid_;
    Descriptor maps_;  // or smaps
    // Open files stay with their image by themselves. Once they are closed, it is known by its addresses.
    std::optional<ProcessStatus> closed_at_;
    uint64_t last_resident_bytes_ = 0;
};

// Reads the text of /proc/PID/smaps_rollup.
PageStates parse_page_states(std::string_view rollup);

// The mappings of a process, without their pages. Empty if the process has ended.
std::vector<ScannedMapping> list_mappings(uint32_t pid);

// The mappings of a process, with the runs of their pages that are resident or swapped.
// Empty if the process has ended.
std::vector<ScannedMapping> scan_populated_pages(uint32_t pid,
                                                 PageScanner::Method method = PageScanner::Method::kScan);

}  // namespace memreel::collector
