#pragma once

// Getting debug files from debuginfod's servers, and storing their symbols in finished traces.

#include <map>
#include <string>
#include <vector>

#include "store/trace.hpp"
#include "symbols/module_symbols.hpp"

namespace memreel::cli {

// Downloads debug files, and tells the user so. After a failure or Ctrl-C, it says why and fetches no more.
class SymbolDownloads {
public:
    // Has the search download what it cannot find, if DEBUGINFOD_URLS is set. This object must outlive it.
    void serve(symbols::SymbolSearch& search);

private:
    std::string download(const std::string& name, const std::string& build_id);

    std::map<std::string, std::string> paths_;  // by build id
    bool has_stopped_ = false;
};

// Appends the batch to the trace's file. No signal interrupts that.
void store_symbols(const store::Trace& trace, const store::SymbolBatch& batch);

// For the end of a recording: downloads the debug files that its traces lack. A failure is only a warning.
void add_downloaded_symbols(const std::vector<std::string>& trace_paths);

}  // namespace memreel::cli
