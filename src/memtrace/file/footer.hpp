#pragma once

#include <optional>
#include <vector>

#include "memtrace/file/file_cursor.hpp"
#include "memtrace/stream/protocol.hpp"
#include "model/symbol.hpp"

namespace memreel::memtrace {

// The footer of an .mtrace file. Its lists can be long, so they stay in the file and only their positions are
// kept.
struct Footer {
    struct List {
        uint64_t offset = 0;  // of the first item
        uint32_t count = 0;
    };
    struct Mark {
        std::string name;
        uint64_t ticks = 0;
    };
    struct Symbol {
        uint64_t address = 0;
        SourceLocation location;
    };

    uint64_t offset = 0;
    uint32_t version = 0;
    Client client;
    uint64_t last_ticks = 0;
    uint64_t records_end = 0;
    std::vector<LoadedModule> modules;
    List marks;
    List symbols;
    uint32_t warning_count = 0;
    List warning_texts;
};

// Returns the offset that the file's last eight bytes give, if a footer's magic number is there.
std::optional<uint64_t> find_footer(const File& file);
// Throws if the footer is damaged or of an unknown version.
Footer read_footer(const File& file, uint64_t offset);

// These read one item of a List.
std::string read_text(FileCursor& in);
Footer::Mark read_mark(FileCursor& in);
Footer::Symbol read_symbol(FileCursor& in);

}  // namespace memreel::memtrace
