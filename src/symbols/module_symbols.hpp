#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "model/symbol.hpp"

namespace memreel::symbols {

// Where else to look for binaries and their debug files.
struct SymbolSearch {
    std::vector<std::string> folders;
    std::vector<std::pair<std::string, std::string>> remaps;  // old path prefix, new path prefix
    // If given, it is the last resort. It fetches the debug file of the binary `name`, and returns its path
    // or an empty one.
    std::function<std::string(const std::string& name, const std::string& build_id)> download;
};

struct ModuleQuery {
    std::string path;
    std::string build_id;  // raw bytes; may be empty
    // A borrowed descriptor of the binary, if it is open already. It is tried first, because the file at
    // `path` may have been replaced since the program loaded it.
    int descriptor = -1;
};

enum class SymbolQuality : uint8_t { kNone, kExportedOnly, kFunctions, kLines };

// The symbols of one binary. Not thread-safe, but different objects may be used on different threads.
class ModuleSymbols {
public:
    // A file that is missing, corrupt or from another build does not throw: see problem().
    ModuleSymbols(const ModuleQuery& query, const SymbolSearch& search);
    ModuleSymbols(ModuleSymbols&&) noexcept;
    ModuleSymbols& operator=(ModuleSymbols&&) noexcept;
    ~ModuleSymbols();

    // Debug information is read on demand, so resolve() can change these three. Ask after the last call.
    SymbolQuality quality() const;
    // Tells the user why symbols are missing. It is empty if nothing went wrong.
    const std::string& problem() const;
    // Whether a file was refused for its build id, and no matching one took its place.
    bool refused_build_id() const;

    // `address` is an ELF virtual address. Subtract 1 from a return address first, or the result is for the
    // instruction after the call.
    InlineChain resolve(uint64_t address);

private:
    struct Loaded;

    SymbolSearch search_;
    std::unique_ptr<Loaded> loaded_;
};

}  // namespace memreel::symbols
