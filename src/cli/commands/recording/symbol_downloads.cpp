#include "cli/commands/recording/symbol_downloads.hpp"

#include <csignal>
#include <filesystem>

#include "cli/text/terminal.hpp"
#include "resymbolize/resymbolize.hpp"
#include "store/file/append.hpp"
#include "symbols/distribution/debuginfod.hpp"

namespace memreel::cli {
namespace {

// Holds back signals while it lives.
class SignalsHeld {
public:
    explicit SignalsHeld(const sigset_t& signals) { sigprocmask(SIG_BLOCK, &signals, &before_); }
    SignalsHeld(const SignalsHeld&) = delete;
    SignalsHeld& operator=(const SignalsHeld&) = delete;
    ~SignalsHeld() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

}  // namespace

void SymbolDownloads::serve(symbols::SymbolSearch& search) {
    if (symbols::has_debuginfod_servers())
        search.download = std::bind_front(&SymbolDownloads::download, this);
}

std::string SymbolDownloads::download(const std::string& name, const std::string& build_id) {
    const auto [known, is_new] = paths_.try_emplace(build_id);
    if (!is_new || has_stopped_) return known->second;
    if (paths_.size() == 1) warn("asking the servers in DEBUGINFOD_URLS for symbols; Ctrl-C skips this");

    sigset_t interrupts;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    const SignalsHeld held(interrupts);
    const std::string file_name = std::filesystem::path(name).filename();
    try {
        ProgressBar bar("Downloading " + file_name);
        known->second = symbols::download_debug_file(build_id, [&](double fraction) {
            const timespec no_wait{};
            return sigtimedwait(&interrupts, nullptr, &no_wait) < 0 && bar(fraction);
        });
    } catch (const Error& error) {
        has_stopped_ = true;
        warn(
            fmt::format("no more symbols are downloaded: {}. `memreel symbolize` tries again", error.what()));
    }
    if (!known->second.empty()) warn("downloaded the symbols of " + file_name);
    return known->second;
}

void store_symbols(const store::Trace& trace, const store::SymbolBatch& batch) {
    // Even with nothing new, a file is written to if an earlier run was killed while it wrote, and so left it
    // without its directory.
    if (batch.empty() && !(store::is_cut(trace.storage()) && trace.ending())) return;
    std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error with a message
    sigset_t all;
    sigfillset(&all);
    const SignalsHeld held(all);
    store::append_symbols(trace.storage(), batch);
}

void add_downloaded_symbols(const std::vector<std::string>& trace_paths) {
    SymbolDownloads downloads;
    symbols::SymbolSearch search;
    downloads.serve(search);
    if (!search.download) return;
    for (const std::string& path : trace_paths) {
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(path, ignored)) continue;
        try {
            const store::Trace trace(path);
            store::require_appendable(trace.storage());
            store_symbols(trace, resymbolize::resolve_missing(trace, search));
        } catch (const Error& error) {
            warn(fmt::format("cannot add downloaded symbols to {}: {}", path, error.what()));
        }
    }
}

}  // namespace memreel::cli
