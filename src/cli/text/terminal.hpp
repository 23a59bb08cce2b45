#pragma once

#include <fmt/core.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace memreel::cli {

// Results. A failed write is an Error.
void write_stdout(std::string_view text);
void flush_stdout();

template <class... Args>
void print(fmt::format_string<Args...> format, Args&&... args) {
    write_stdout(fmt::format(format, std::forward<Args>(args)...));
}

// Progress, hints and errors. A failed write is ignored.
void write_stderr(std::string_view text);
// Prints `memreel: MESSAGE` and a newline, with the message made printable.
void warn(std::string_view message);

enum class Stream { kOut = 1, kErr = 2 };
enum class Style { kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

// Unchanged unless the stream is a terminal and NO_COLOR is unset. Pad first: colour adds bytes.
std::string styled(Style style, std::string_view text, Stream stream = Stream::kOut);

// The columns of standard output; 120 if it is no terminal.
size_t terminal_width();

// A line on standard error, if that is a terminal, once the work has taken long enough to need one.
class ProgressBar {
public:
    explicit ProgressBar(std::string label);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    // `fraction` runs from 0 to 1. Always true, so that `std::ref(bar)` is a query's Progress.
    bool operator()(double fraction);

private:
    std::string label_;
    bool enabled_;
    bool drawn_ = false;
    std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace memreel::cli
