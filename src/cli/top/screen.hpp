#pragma once

#include <memory>
#include <span>

#include "cli/top/table.hpp"

namespace memreel::cli {

// Keys that are no character. A character is its own code.
enum Key : int {
    kNoKey = -1,
    kUpKey = 256,
    kDownKey,
    kPageUpKey,
    kPageDownKey,
    kHomeKey,
    kEndKey,
    kOpenKey,
    kBackKey,
    kRedrawKey
};

// Whether standard input and output are a terminal that can place its cursor.
bool has_full_terminal();

// The whole terminal, through ncurses, until this is destroyed.
class Screen {
public:
    Screen();
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    size_t width() const;
    size_t height() const;
    void draw(std::span<const ScreenLine> lines);
    // Waits for a tenth of a second at most. A terminal that has gone gives `q`.
    int read_key();

private:
    struct Terminal;
    std::unique_ptr<Terminal> terminal_;
};

}  // namespace memreel::cli
