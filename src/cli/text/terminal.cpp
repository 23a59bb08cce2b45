#include "cli/text/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"

namespace memreel::cli {
namespace {

using namespace std::chrono_literals;

constexpr size_t kDefaultWidth = 120;
constexpr size_t kBarCells = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool takes_escapes(Stream stream) {
    return ::isatty(static_cast<int>(stream)) != 0 && environment("TERM") != "dumb";
}

bool has_colour(Stream stream) { return takes_escapes(stream) && environment("NO_COLOR").empty(); }

}  // namespace

void write_stdout(std::string_view text) {
    if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
        throw errno_error("cannot write standard output");
    }
}

void flush_stdout() {
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw errno_error("cannot write standard output");
}

void write_stderr(std::string_view text) {
    std::fflush(stdout);  // keeps the order where both go to one place
    std::fwrite(text.data(), 1, text.size(), stderr);
}

void warn(std::string_view message) { write_stderr(fmt::format("memreel: {}\n", printable(message))); }

std::string styled(Style style, std::string_view text, Stream stream) {
    static const bool colour_out = has_colour(Stream::kOut);
    static const bool colour_err = has_colour(Stream::kErr);
    if (!(stream == Stream::kOut ? colour_out : colour_err)) return std::string(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

size_t terminal_width() {
    winsize size{};
    return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kDefaultWidth;
}

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)),
      enabled_(takes_escapes(Stream::kErr)),
      next_draw_(std::chrono::steady_clock::now() + 300ms) {}

ProgressBar::~ProgressBar() {
    if (drawn_) write_stderr(kEraseLine);
}

bool ProgressBar::operator()(double fraction) {
    if (!enabled_ || std::chrono::steady_clock::now() < next_draw_) return true;
    next_draw_ = std::chrono::steady_clock::now() + 100ms;
    drawn_ = true;
    fraction = std::clamp(fraction, 0.0, 1.0);
    const std::string bar(static_cast<size_t>(fraction * kBarCells), '#');
    write_stderr(fmt::format("{}{} [{:{}}] {:3.0f}%", kEraseLine, fit(printable(label_), 40), bar, kBarCells,
                             fraction * 100));
    return true;
}

}  // namespace memreel::cli
