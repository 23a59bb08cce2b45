#include "collector/code/perf_map.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "ring/record.hpp"

namespace memreel::collector {

void PerfMap::append(std::string_view text) {
    while (!text.empty()) {
        const size_t end = std::min(text.find('\n'), text.size());
        partial_line_ += text.substr(0, std::min(end, ring::kMaxTextBytes - partial_line_.size()));
        if (end == text.size()) return;
        add_line(std::exchange(partial_line_, {}));
        text.remove_prefix(end + 1);
    }
}

void PerfMap::add_line(std::string_view line) {
    const std::vector<absl::string_view> fields =
        absl::StrSplit(absl::StripAsciiWhitespace({line.data(), line.size()}), absl::MaxSplits(' ', 2));
    uint64_t start = 0;
    uint64_t size = 0;
    if (fields.size() == 3 && absl::SimpleHexAtoi(fields[0], &start) &&
        absl::SimpleHexAtoi(fields[1], &size)) {
        names_.assign(Range::sized(start, size), std::string(fields[2]));
    }
}

const std::string* PerfMap::name_at(uint64_t address) const {
    const auto* entry = names_.containing(address);
    return entry != nullptr ? &entry->value : nullptr;
}

PerfMapFile::PerfMapFile(uint32_t pid) : pid_(pid), started_(std::time(nullptr)) {}

void PerfMapFile::open() {
    const std::string path = fmt::format("/tmp/perf-{}.map", pid_);
    Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    // Anyone can write to /tmp, and the file of an earlier process with this pid may still be there.
    if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= started_ - 1 &&
        (status.st_uid == geteuid() || geteuid() == 0)) {
        file_ = std::move(file);
    }
}

const std::string* PerfMapFile::name_at(uint64_t address) {
    if (!file_) open();
    std::array<char, 16384> buffer;
    for (ssize_t size = 0; file_ && (size = read(file_.get(), buffer.data(), buffer.size())) > 0;) {
        map_.append({buffer.data(), static_cast<size_t>(size)});
    }
    return map_.name_at(address);
}

}  // namespace memreel::collector
