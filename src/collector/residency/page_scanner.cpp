#include "collector/residency/page_scanner.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "base/error.hpp"
#include "collector/machine.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// From linux/fs.h of 6.7, which is newer than Debian 12's.
struct ScanRequest {
    uint64_t size = sizeof(ScanRequest);
    uint64_t flags = 0;
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t walk_end = 0;
    uint64_t runs = 0;
    uint64_t max_runs = 0;
    uint64_t max_pages = 0;
    uint64_t inverted = 0;
    uint64_t required = 0;
    uint64_t any_of = 0;
    uint64_t returned = 0;
};
struct ScanRun {
    Range range;
    uint64_t categories;
};
constexpr auto kPagemapScan = _IOWR('f', 16, ScanRequest);
// A program that maps memory or moves its break waits while a request runs.
constexpr uint64_t kMaxPagesPerRequest = 65536;
constexpr uint64_t kIsFile = 1 << 2;
constexpr uint64_t kIsPresent = 1 << 3;
constexpr uint64_t kIsSwapped = 1 << 4;
constexpr uint64_t kIsZeroPage = 1 << 5;

constexpr uint64_t kEntryPresent = uint64_t{1} << 63;
constexpr uint64_t kEntrySwapped = uint64_t{1} << 62;
constexpr uint64_t kEntryExclusive = uint64_t{1} << 56;
// What lies further into vast, sparse mappings is counted but not located.
constexpr uint64_t kMaxEntries = uint64_t{1} << 26;
constexpr uint64_t kUserSpaceEnd = uint64_t{1} << 56;

// Removes a number from the start of the text, with the separator that follows it.
uint64_t take_number(std::string_view& text, int base) {
    uint64_t value = 0;
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const char* end = std::from_chars(text.begin(), text.end(), value, base).ptr;
    text.remove_prefix(std::min<size_t>(end - text.begin() + 1, text.size()));
    return value;
}

// The bytes that a line such as `VmHWM:   12 kB` gives; 0 if there is none.
uint64_t bytes_in_field(std::string_view text, std::string_view name) {
    const std::string label = fmt::format("\n{}:", name);
    const size_t found = text.find(label);
    if (found == std::string::npos) return 0;
    text.remove_prefix(found + label.size());
    if (text.starts_with('\t')) text.remove_prefix(1);
    return take_number(text, 10) << 10;
}

// BEGIN-END rwxp OFFSET MAJOR:MINOR INODE NAME
ScannedMapping parse_mapping(std::string_view line) {
    ScannedMapping mapping{{take_number(line, 16), take_number(line, 16)}};
    const std::string_view access = line.substr(0, 3);
    mapping.accessible = access != "---";
    mapping.writable = access.find('w') != std::string_view::npos;
    mapping.executable = access.ends_with('x');
    mapping.shared = line.substr(access.size()).starts_with('s');
    line.remove_prefix(std::min<size_t>(4, line.size()));
    mapping.file_offset = take_number(line, 16);
    if (const size_t name = line.find_first_of("/["); name != std::string_view::npos)
        mapping.name = line.substr(name);
    return mapping;
}

std::vector<ScannedMapping> parse_maps(const std::string& text) {
    std::vector<ScannedMapping> mappings;
    for (const absl::string_view piece : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
        std::string_view line(piece.data(), piece.size());
        const auto take_field = [&](std::string_view name, uint64_t& bytes) {
            if (!line.starts_with(name)) return;
            line.remove_prefix(name.size());
            bytes = take_number(line, 10) << 10;
        };
        if (line[0] < 'A' || line[0] > 'Z') {
            mappings.push_back(parse_mapping(line));
        } else if (!mappings.empty()) {
            take_field("Rss:", mappings.back().bytes);
            take_field("Anonymous:", mappings.back().relocated_bytes);
        }
    }
    std::erase_if(mappings,
                  [](const ScannedMapping& mapping) { return mapping.range.begin >= kUserSpaceEnd; });
    return mappings;
}

void append_run(std::vector<Range>& runs, Range run) {
    if (!runs.empty() && runs.back().end == run.begin) {
        runs.back().end = run.end;
    } else {
        runs.push_back(run);
    }
}

// Visits the runs of pages that lack a category, and have one of `any_of`. False if the kernel refuses.
template <class Visit>
bool scan_pages_without(uint64_t category, const Descriptor& pagemap, Range range, Visit visit,
                        uint64_t any_of = kIsPresent) {
    std::array<ScanRun, 512> found;
    ScanRequest request{.end = range.end,
                        .walk_end = range.begin,
                        .runs = reinterpret_cast<uint64_t>(found.data()),
                        .max_runs = found.size(),
                        .max_pages = kMaxPagesPerRequest,
                        .inverted = category,
                        .required = category,
                        .any_of = any_of};
    while ((request.start = request.walk_end) < request.end) {
        const int count = ioctl(pagemap.get(), kPagemapScan, &request);
        if (count < 0 || request.walk_end <= request.start) return false;
        for (const ScanRun& run : std::span(found).first(count)) visit(run.range);
    }
    return true;
}

// Gives each mapping its runs of pages that have one of the categories, and their bytes.
bool find_runs(const Descriptor& pagemap, std::vector<ScannedMapping>& mappings, uint64_t categories) {
    auto mapping = mappings.begin();
    const auto share_out = [&](Range run) {
        while (mapping->range.end <= run.begin) ++mapping;
        for (auto owner = mapping; owner != mappings.end() && owner->range.begin < run.end; ++owner) {
            const Range part = run.clipped_to(owner->range);
            owner->bytes += part.size();
            append_run(owner->runs, part);
        }
    };
    const Range everything{mappings.front().range.begin, mappings.back().range.end};
    return scan_pages_without(kIsZeroPage, pagemap, everything, share_out, categories);
}

// Visits the pagemap entry of each page, for as long as `visit` returns true and `pages_left` lasts.
template <class Visit>
void for_each_entry(const Descriptor& pagemap, Range range, uint64_t& pages_left, Visit visit) {
    const uint64_t page_bytes = page_size();
    std::vector<uint64_t> entries(std::min<uint64_t>(8192, range.size() / page_bytes));
    for (uint64_t address = range.begin; address < range.end && pages_left != 0;) {
        const size_t wanted = std::min({entries.size(), (range.end - address) / page_bytes, pages_left});
        const ssize_t size =
            pread(pagemap.get(), entries.data(), wanted * 8, static_cast<off_t>(address / page_bytes * 8));
        if (size <= 0) return;
        pages_left -= wanted;
        for (const uint64_t entry : std::span(entries).first(size / 8)) {
            if (!visit(Range::sized(std::exchange(address, address + page_bytes), page_bytes), entry)) return;
        }
    }
}

// What the loader relocates and then protects lies just below a module's writable data.
bool may_be_relocated(const ScannedMapping& mapping, const ScannedMapping& above) {
    return mapping.is_file() && mapping.bytes != 0 && !mapping.writable && !mapping.executable &&
           above.writable && above.name == mapping.name;
}

}  // namespace

PageScanner::PageScanner(uint32_t pid, Method method) : method_(method), pid_(pid) { open(); }

void PageScanner::open() {
    pagemap_ = open_proc(pid_, "pagemap");
    pagemap_error_ = errno;
    statm_ = open_proc(pid_, "statm");
    ScanRequest nothing;
    if (pagemap_ && ioctl(pagemap_.get(), kPagemapScan, &nothing) != 0) method_ = Method::kEntries;
    maps_ = open_proc(pid_, method_ == Method::kScan ? "maps" : "smaps");
}

void PageScanner::close() {
    if (!closed_at_) {
        const std::optional<ProcessStatus> status = status_of(pid_);
        // Such a process's files could not be opened again.
        if (!status || !status->shows_addresses() || !is_alive()) return;
        closed_at_ = status;
    }
    pagemap_ = {};
    statm_ = {};
    maps_ = {};
}

bool PageScanner::is_same_image() const {
    const std::optional<ProcessStatus> status = status_of(pid_);
    return status && (status->hides_addresses() || status->is_same_image(*closed_at_));
}

uint64_t PageScanner::resident_bytes() {
    const std::string text = closed_at_ ? read_all(open_proc(pid_, "statm")) : read_all(statm_);
    std::string_view fields = text;
    take_number(fields, 10);
    const uint64_t bytes = take_number(fields, 10) * page_size();
    // After exec, statm is about the next image.
    const bool is_own = closed_at_ ? bytes == last_resident_bytes_ || is_same_image() : is_alive();
    return last_resident_bytes_ = is_own ? bytes : 0;
}

bool PageScanner::is_alive() const {
    uint64_t entry = 0;
    return pread(pagemap_.get(), &entry, sizeof entry, 0) > 0;
}

uint64_t PageScanner::most_resident_bytes() const {
    return bytes_in_field(read_all(open_proc(pid_, "status")), "VmHWM");
}

PageStates parse_page_states(std::string_view rollup) {
    const auto field = [&](std::string_view name) { return bytes_in_field(rollup, name); };
    return {.shared_bytes = field("Shared_Clean") + field("Shared_Dirty"),
            .huge_bytes = field("AnonHugePages") + field("ShmemPmdMapped"),
            .lazily_freed_bytes = field("LazyFree"),
            .swapped_bytes = field("Swap")};
}

std::optional<PageStates> PageScanner::page_states() {
    const std::string rollup = read_all(open_proc(pid_, "smaps_rollup"));
    if (rollup.empty() || !(closed_at_ ? is_same_image() : is_alive())) return std::nullopt;
    return parse_page_states(rollup);
}

std::vector<ScannedMapping> PageScanner::scan() {
    if (!closed_at_) return scan_open();
    open();
    const absl::Cleanup close_again = [this] { close(); };
    return is_same_image() ? scan_open() : std::vector<ScannedMapping>{};
}

std::vector<ScannedMapping> PageScanner::scan_open() {
    if (!pagemap_)
        throw Refused("the page map in /proc cannot be read ({})",
                      std::generic_category().message(pagemap_error_));
    std::vector<ScannedMapping> mappings = parse_maps(read_all(maps_));
    if (method_ == Method::kScan) {
        if (!mappings.empty() && !scan_all(mappings)) return {};
        if (is_too_much(mappings))
            read_all_entries(mappings = parse_maps(read_all(open_proc(pid_, "smaps"))));
    } else {
        read_all_entries(mappings);
    }
    // A process that ended meanwhile looks half empty.
    if (!is_alive()) mappings.clear();
    return mappings;
}

bool PageScanner::scan_all(std::vector<ScannedMapping>& mappings) const {
    bool whole = find_runs(pagemap_, mappings, kIsPresent);
    // Asking whether pages are a file's takes four times as long, so only where the answer is used.
    for (size_t i = 0; whole && i + 1 < mappings.size(); ++i) {
        if (!may_be_relocated(mappings[i], mappings[i + 1])) continue;
        uint64_t written = 0;
        whole = scan_pages_without(kIsFile, pagemap_, mappings[i].range,
                                   [&](Range run) { written += run.size(); });
        mappings[i].relocated_bytes = std::min(written, mappings[i].bytes);
    }
    return whole;
}

// The request also finds pages that RSS leaves out: those of hugetlbfs, and on some kernels the huge zero
// page. smaps does not count them.
bool PageScanner::is_too_much(const std::vector<ScannedMapping>& mappings) {
    uint64_t found = 0;
    for (const ScannedMapping& mapping : mappings) found += mapping.bytes;
    const auto exceeds = [&](uint64_t bytes) {
        return found > bytes + bytes / 32 + huge_page_size(page_size());
    };
    return exceeds(last_resident_bytes_) && exceeds(resident_bytes());
}

void PageScanner::read_all_entries(std::vector<ScannedMapping>& mappings) const {
    // The smallest first, so that a vast one uses up the allowance only for itself.
    std::vector<ScannedMapping*> by_size;
    by_size.reserve(mappings.size());
    for (ScannedMapping& mapping : mappings) by_size.push_back(&mapping);
    std::ranges::sort(by_size, {}, [](const ScannedMapping* mapping) { return mapping->range.size(); });
    uint64_t pages_left = kMaxEntries;
    for (ScannedMapping* mapping : by_size) read_entries(*mapping, pages_left);
}

void PageScanner::read_entries(ScannedMapping& mapping, uint64_t& pages_left) const {
    if (mapping.bytes == mapping.range.size()) return mapping.runs.push_back(mapping.range);
    if (mapping.bytes == 0 || (!mapping.writable && mapping.is_file())) return;
    // A page that was only read is the shared zero page: it is present, but does not count as resident. Its
    // entry
    // looks like that of a page shared by fork, as neither is exclusive. So both the present and the
    // exclusive pages are gathered, and the set whose size is nearer to the figure in smaps is kept.
    std::vector<Range> exclusive;
    uint64_t present_bytes = 0;
    uint64_t exclusive_bytes = 0;
    for_each_entry(pagemap_, mapping.range, pages_left, [&](Range page, uint64_t entry) {
        if ((entry & kEntryPresent) == 0) return true;
        append_run(mapping.runs, page);
        present_bytes += page.size();
        if ((entry & kEntryExclusive) == 0) return true;
        append_run(exclusive, page);
        exclusive_bytes += page.size();
        return exclusive_bytes < mapping.bytes;
    });
    const auto error = [&](uint64_t bytes) {
        return std::max(bytes, mapping.bytes) - std::min(bytes, mapping.bytes);
    };
    if (error(exclusive_bytes) < error(present_bytes)) {
        mapping.runs = std::move(exclusive);
        present_bytes = exclusive_bytes;
    }
    // The process has run on since smaps was read.
    if (pages_left != 0 || present_bytes > mapping.bytes) mapping.bytes = present_bytes;
}

std::vector<ScannedMapping> list_mappings(uint32_t pid) {
    return parse_maps(read_all(open_proc(pid, "maps")));
}

std::vector<ScannedMapping> scan_populated_pages(uint32_t pid, PageScanner::Method method) {
    const Descriptor pagemap = open_proc(pid, "pagemap");
    std::vector<ScannedMapping> mappings = list_mappings(pid);
    if (mappings.empty() ||
        (method == PageScanner::Method::kScan && find_runs(pagemap, mappings, kIsPresent | kIsSwapped)))
        return mappings;
    uint64_t pages_left = kMaxEntries;
    for (ScannedMapping& mapping : mappings) {
        mapping.runs.clear();
        if (!mapping.accessible) continue;
        if (mapping.range.size() / page_size() > pages_left)
            throw Error("the program has mapped over {} GiB, which takes Linux 6.7 or later to search",
                        kMaxEntries * page_size() >> 30);
        for_each_entry(pagemap, mapping.range, pages_left, [&](Range page, uint64_t entry) {
            if ((entry & (kEntryPresent | kEntrySwapped)) != 0) append_run(mapping.runs, page);
            return true;
        });
    }
    return mappings;
}

}  // namespace memreel::collector
