#pragma once

#include <cstdint>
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
};

struct ModuleQuery {
    std::string path;
    std::string build_id;  // raw bytes; may be empty
    // The binary, if already open. Borrowed, and tried before `path`, which may since have been replaced.
    int descriptor = -1;
};

enum class SymbolQuality : uint8_t { kNone, kExportedOnly, kFunctions, kLines };

// The symbols of one binary. Not thread-safe, but different objects may be used on different threads.
class ModuleSymbols {
public:
    // Never throws for a missing, foreign or corrupt file: see problem().
    ModuleSymbols(const ModuleQuery& query, const SymbolSearch& search);
    ModuleSymbols(ModuleSymbols&&) noexcept;
    ModuleSymbols& operator=(ModuleSymbols&&) noexcept;
    ~ModuleSymbols();

    // Debug information is read on demand, so resolve() can change these three. Ask after the last call.
    SymbolQuality quality() const;
    // For the user; empty if there is none.
    const std::string& problem() const;
    // A file was refused for its build id, and no matching one took its place.
    bool refused_build_id() const;

    // `address` is an ELF virtual address. Subtract 1 from a return address first.
    InlineChain resolve(uint64_t address);

private:
    struct Loaded;

    SymbolSearch search_;
    std::unique_ptr<Loaded> loaded_;
};

}  // namespace memreel::symbols
