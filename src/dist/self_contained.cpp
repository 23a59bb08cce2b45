// Even in a static program, glibc and other libraries load code and data from the machine. That code was
// built for another glibc, and a container may lack the data. This file takes away each such need.

#define NCURSES_NOMACROS
#include <curses.h>
#include <nss.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

namespace {

std::string bundled(const char* name) {
    std::error_code ignored;
    const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", ignored);
    return program.parent_path().parent_path() / "lib/memreel" / name;
}

// The widths of characters are in the locale C.UTF-8, which musl's systems and glibc before 2.35 may lack. A
// later request for it then fails, and leaves this one in force. Only LOCPATH can say where a locale is, and
// the recorded program must not inherit that.
[[gnu::constructor]] void load_bundled_locale() {
    std::string variable = "LOCPATH=" + bundled("locale");
    std::array<char*, 2> variables{variable.data(), nullptr};
    char** const inherited = std::exchange(environ, variables.data());
    std::setlocale(LC_CTYPE, "C.UTF-8");
    environ = inherited;
}

// These two sources are part of glibc. Any other that nsswitch.conf names would be a shared library.
[[gnu::constructor]] void use_built_in_name_services() { __nss_configure_lookup("hosts", "files dns"); }

}  // namespace

// The linker sends calls of NAME to __wrap_NAME, and calls of __real_NAME to NAME.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// libdw looks for libdebuginfod before main(). memreel runs debuginfod-find instead.
void* __wrap_dlopen(const char* /*path*/, int /*flags*/) { return nullptr; }

SCREEN* __real_newterm(const char* type, FILE* output, FILE* input);

// The machine's description of a terminal comes first.
SCREEN* __wrap_newterm(const char* type, FILE* output, FILE* input) {
    if (SCREEN* screen = __real_newterm(type, output, input)) return screen;
    setenv("TERMINFO", bundled("terminfo").c_str(), 1);
    return __real_newterm(type, output, input);
}

int gnutls_global_init() { return 0; }
void gnutls_global_deinit() {}
}
// NOLINTEND(readability-identifier-naming)
