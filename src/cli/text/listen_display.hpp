#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string>

#include "net/recording.hpp"

namespace memreel::cli {

// Says when recordings begin and end, and how far the running ones are: on a terminal in lines that are
// redrawn, and otherwise now and then.
class ListenDisplay {
public:
    ListenDisplay();

    void show(std::span<const net::Recording> recordings);

private:
    struct Shown {
        bool begun = false;
        bool ended = false;
        uint64_t events = 0;
    };

    void show_progress(std::span<const net::Recording> recordings);

    bool on_terminal_;
    size_t drawn_lines_ = 0;
    std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
    std::map<uint64_t, Shown> shown_;
};

// Prints at once. Recording goes on if no one reads any more.
void print_line_or_not(const std::string& line);

}  // namespace memreel::cli
