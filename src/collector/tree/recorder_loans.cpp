#include "collector/tree/recorder_loans.hpp"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/error.hpp"
#include "collector/attach/recorder_file.hpp"
#include "collector/launch/unrecordable.hpp"
#include "collector/proc.hpp"
#include "collector/rings/shared_file.hpp"

namespace memreel::collector {
namespace {

// Those where a file is least in the way come first.
constexpr auto kLoanFolders =
    std::to_array<std::string_view>({"/tmp/", "/var/tmp/", "/dev/shm/", "/run/", "/", "/dev/"});
// A loader that has not opened its first library by then has died.
constexpr auto kMaxLoanTime = std::chrono::seconds(30);
// Each costs a descriptor.
constexpr size_t kMaxLoans = 128;

// Invalid unless the process can load a library from there. No link is followed, as it could lead out of the
// process's root.
Descriptor open_loan_folder(uint32_t pid, const std::filesystem::path& path) {
    const auto user = static_cast<uid_t>(std::strtoul(status_field(pid, "Uid").c_str(), nullptr, 10));
    Descriptor folder(open(fmt::format("/proc/{}/root", pid).c_str(), O_PATH | O_CLOEXEC));
    for (const std::filesystem::path& part : path.relative_path()) {
        if (!part.empty())
            folder =
                Descriptor(openat(folder.get(), part.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    }
    struct stat status {};
    struct statvfs mount {};
    const bool is_fit = fstat(folder.get(), &status) == 0 && fstatvfs(folder.get(), &mount) == 0 &&
                        (mount.f_flag & ST_NOEXEC) == 0 &&
                        (user == 0 || status.st_uid == user || (status.st_mode & S_IXOTH) != 0);
    return is_fit ? std::move(folder) : Descriptor();
}

// The file that the kernel will load for a program, by a path that is valid for the collector.
std::string binary_in_root_of(uint32_t pid, const std::string& program) {
    constexpr int kMaxScripts = 4;
    std::string path = path_in_root_of(pid, program);
    for (int scripts = 0; scripts < kMaxScripts; ++scripts) {
        std::array<char, 256> line{};
        const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
        if (pread(file.get(), line.data(), line.size() - 1, 0) < 2 || line[0] != '#' || line[1] != '!') break;
        const char* interpreter = &line[2] + std::strspn(&line[2], " \t");
        path = path_in_root_of(pid, {interpreter, std::strcspn(interpreter, " \t\n")});
    }
    return path;
}

}  // namespace

RecorderLoans::Loan::~Loan() { unlinkat(folder.get(), name.c_str(), 0); }

std::optional<UnrecordedProcess> RecorderLoans::serve(const Greeting& greeting, int connection) {
    if (greeting.hello.purpose == ring::Purpose::kGiveBack) {
        loans_.remove_if([&](const Loan& loan) { return greeting.text.ends_with(loan.name); });
        return std::nullopt;
    }
    // It would not load the copy, and would pass the path on to its children when the file is long gone.
    if (const auto reason = why_unrecordable(binary_in_root_of(greeting.pid, greeting.text), greeting.pid)) {
        const std::string root = fmt::format("/proc/{}/root", greeting.pid);
        return UnrecordedProcess{UnrecordedProcess::Kind::kUnrecordable, greeting.text,
                                 absl::StrReplaceAll(reason->message, {{root, ""}})};
    }
    try {
        lend(greeting, connection);
        return std::nullopt;
    } catch (const Error& error) {
        return UnrecordedProcess{
            UnrecordedProcess::Kind::kUnrecordable, greeting.text,
            fmt::format("{} runs with a user or root folder that cannot read {}, so its memory cannot be "
                        "recorded. memreel could not lend it a copy: {}.",
                        greeting.text.empty() ? "A program" : greeting.text, recorder_, error.what())};
    }
}

void RecorderLoans::lend(const Greeting& greeting, int connection) {
    if (loans_.size() == kMaxLoans) throw Error("{} others are starting with one", kMaxLoans);
    const File recorder(recorder_, O_RDONLY);
    if (const std::optional<std::string> path =
            lend_file(greeting.pid, recorder.read_at(0, recorder.size()))) {
        send(connection, path->data(), path->size(), MSG_NOSIGNAL);
    } else if (greeting.hello.purpose == ring::Purpose::kBorrowFileOrDescriptor) {
        send_descriptor(connection, RecorderFile(recorder_).memory.get());
    } else {
        throw Error(
            "it has no folder such as /tmp that memreel can write to, and that is not mounted noexec");
    }
}

std::optional<std::string> RecorderLoans::lend_file(uint32_t pid, std::string_view contents) {
    std::random_device random;
    const std::string name = fmt::format(".{:08x}{:08x}{}", random(), random(), ring::kLentFileSuffix);
    for (const std::string_view place : kLoanFolders) {
        Descriptor folder = open_loan_folder(pid, place);
        const Descriptor copy(
            openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!copy) continue;
        loans_.emplace_back(std::move(folder), name);
        if (write(copy.get(), contents.data(), contents.size()) == std::ssize(contents) &&
            fchmod(copy.get(), 0644) == 0)
            return std::string(place) + name;
        loans_.pop_back();
    }
    return std::nullopt;
}

void RecorderLoans::note_started(uint32_t pid) {
    if (loans_.empty()) return;
    const std::string map = read_all(open_proc(pid, "maps"));
    loans_.remove_if([&](const Loan& loan) { return map.find(loan.name) != std::string::npos; });
}

void RecorderLoans::expire() {
    while (!loans_.empty() && std::chrono::steady_clock::now() - loans_.front().since > kMaxLoanTime)
        loans_.pop_front();
}

}  // namespace memreel::collector
