#include "cli/top/screen.hpp"

// Without this, `erase`, `move` and `clear` would be macros.
#define NCURSES_NOMACROS
#include <curses.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>

#include "base/error.hpp"

namespace memreel::cli {
namespace {

constexpr int kKeyWaitMilliseconds = 100;
constexpr short kCurveColours = 1;
constexpr short kAlertColours = 2;

attr_t attributes_of(Look look) {
    switch (look) {
        case Look::kBold: return A_BOLD;
        case Look::kDim: return A_DIM;
        case Look::kCurve: return COLOR_PAIR(kCurveColours);
        case Look::kAlert: return COLOR_PAIR(kAlertColours);
        case Look::kInverse: return A_REVERSE;
        default: return A_NORMAL;
    }
}

}  // namespace

bool has_full_terminal() {
    const char* type = std::getenv("TERM");
    return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 && type != nullptr && *type != '\0' &&
           type != std::string_view("dumb");
}

struct Screen::Terminal {
    SCREEN* screen;
    WINDOW* window;
};

Screen::Screen() {
    // All of memreel's output is UTF-8, also in a container that has no locale set.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    SCREEN* screen = newterm(nullptr, stdout, stdin);
    if (screen == nullptr) {
        throw Error("this machine has no description of the terminal '{}'; try TERM=xterm, or --once",
                    std::getenv("TERM"));
    }
    terminal_ = std::make_unique<Terminal>(Terminal{screen, stdscr});
    cbreak();
    noecho();
    curs_set(0);
    set_escdelay(kKeyWaitMilliseconds);
    keypad(stdscr, true);
    wtimeout(stdscr, kKeyWaitMilliseconds);
    const char* no_colour = std::getenv("NO_COLOR");
    if (has_colors() && (no_colour == nullptr || *no_colour == '\0')) {
        start_color();
        use_default_colors();
        init_pair(kCurveColours, COLOR_CYAN, -1);
        init_pair(kAlertColours, COLOR_YELLOW, -1);
    }
}

Screen::~Screen() {
    endwin();
    delscreen(terminal_->screen);
}

size_t Screen::width() const { return getmaxx(terminal_->window); }
size_t Screen::height() const { return getmaxy(terminal_->window); }

void Screen::draw(std::span<const ScreenLine> lines) {
    WINDOW* window = terminal_->window;
    werase(window);
    int row = 0;
    for (const ScreenLine& line : lines) {
        if (wmove(window, row++, 0) == ERR) break;
        for (const Piece& piece : line) {
            wattrset(window, static_cast<int>(attributes_of(piece.look)));
            waddstr(window, piece.text.c_str());
        }
    }
    wrefresh(window);
}

int Screen::read_key() {
    constexpr int kEscape = 27;
    switch (const int key = wgetch(terminal_->window)) {
        case ERR: return isatty(STDIN_FILENO) != 0 ? int{kNoKey} : int{'q'};
        case KEY_UP: return kUpKey;
        case KEY_DOWN: return kDownKey;
        case KEY_PPAGE: return kPageUpKey;
        case KEY_NPAGE: return kPageDownKey;
        case KEY_HOME: return kHomeKey;
        case KEY_END: return kEndKey;
        case '\n':
        case KEY_ENTER:
        case KEY_RIGHT: return kOpenKey;
        case kEscape:
        case KEY_BACKSPACE:
        case KEY_LEFT: return kBackKey;
        default: return key < kUpKey ? key : kRedrawKey;
    }
}

}  // namespace memreel::cli
