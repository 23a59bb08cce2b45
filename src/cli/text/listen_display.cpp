#include "cli/text/listen_display.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {
namespace {

constexpr std::chrono::seconds kLogInterval(5);

std::string progress_of(const net::Recording& recording) {
    return printable(fmt::format("{}: {}, {} live, {} received", recording.path,
                                 counted(recording.events, "event"), format_bytes(recording.live_bytes),
                                 format_bytes(recording.received_bytes)));
}

void announce_end(const net::Recording& recording) {
    if (recording.path.empty())
        return warn(fmt::format("{} was not recorded: {}", recording.client, recording.problem));
    print_line_or_not(fmt::format("{}: {}, peak {}{}{}", recording.path, counted(recording.events, "event"),
                                  format_bytes(recording.peak_bytes),
                                  recording.problem.empty() ? "" : ", incomplete: ", recording.problem));
}

}  // namespace

void print_line_or_not(const std::string& line) {
    try {
        print("{}\n", printable(line));
        flush_stdout();
    } catch (const Error&) {
        warn(line);
    }
}

ListenDisplay::ListenDisplay() {
    const char* const kind = std::getenv("TERM");
    on_terminal_ = ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void ListenDisplay::show(std::span<const net::Recording> recordings) {
    if (drawn_lines_ != 0) write_stderr(fmt::format("\x1b[{}F\x1b[J", std::exchange(drawn_lines_, 0)));
    std::map<uint64_t, Shown> still_known;
    for (const net::Recording& recording : recordings) {
        Shown& shown = still_known[recording.id] = shown_[recording.id];
        if (!recording.path.empty() && !std::exchange(shown.begun, true))
            warn(fmt::format("recording {} in {}", recording.client, recording.path));
        if (!recording.running && !std::exchange(shown.ended, true)) announce_end(recording);
    }
    shown_ = std::move(still_known);
    show_progress(recordings);
}

void ListenDisplay::show_progress(std::span<const net::Recording> recordings) {
    const auto now = std::chrono::steady_clock::now();
    if (!on_terminal_ && now - last_progress_ < kLogInterval) return;
    last_progress_ = now;
    winsize window{};
    if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row < 4 || window.ws_col < 4)
        window = {24, 80};

    std::string lines;
    size_t hidden = 0;
    for (const net::Recording& recording : recordings) {
        if (!recording.running || recording.path.empty()) continue;
        if (!on_terminal_) {
            if (std::exchange(shown_[recording.id].events, recording.events) != recording.events)
                warn(progress_of(recording));
        } else if (drawn_lines_ + 3 < window.ws_row) {
            lines += fit_end(progress_of(recording), window.ws_col - 1U) + "\n";
            ++drawn_lines_;
        } else {
            ++hidden;
        }
    }
    if (hidden != 0) {
        lines += fmt::format("and {} more\n", hidden);
        ++drawn_lines_;
    }
    write_stderr(lines);
}

}  // namespace memreel::cli
