#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "memtrace/stream/protocol.hpp"

namespace memreel::memtrace {

// One event of a stream, with the table entries that it defines. Its strings point into the stream's bytes.
struct StreamEvent : Event {
    struct Module {
        uint64_t path;  // in the string table
        uint64_t base;
        uint64_t size;
    };

    std::vector<std::string_view> new_strings;
    bool defines_stack = false;
    std::vector<uint64_t> frames;  // of that stack, innermost first

    std::vector<Module> modules;  // kModuleDump
    struct {
        uint64_t platform;  // in the string table
        uint64_t pointer_size;
        uint64_t ticks_per_second;
        uint64_t anchor;
    } begin{};  // kBeginStream
};

// Decodes the stream that a MemTrace client sends, one whole event at a time.
//
//   event    code, scope kind, scope text unless the kind is 0, ticks, stack, the code's own fields
//   number   seven bits a byte, lowest first; the high bit marks the last byte
//   string   an index; if it is new, a length and that many bytes follow
//   stack    an index; if it is new, a depth and that many addresses follow, innermost first
//
// Strings and stacks each form a table that grows as the stream goes: an index is new if it equals the
// table's size. An event does not state its length, so the only way to learn whether all of it has arrived is
// to try to decode it. For the same reason, nothing can be read after an unknown code.
class StreamDecoder {
public:
    // Takes the first event off `bytes`. If only a part of it is there, nothing changes and the result is
    // null. Throws if the bytes cannot be the start of an event within the limits.
    const StreamEvent* next(std::string_view& bytes);

private:
    class Cursor;

    uint64_t read_string(Cursor& in);
    void read_stack(Cursor& in);
    void read_begin(Cursor& in);
    void read_modules(Cursor& in);
    void read_fields(Cursor& in);

    StreamEvent event_;
    bool begun_ = false;
    uint64_t strings_ = 0;
    uint64_t stacks_ = 0;
};

}  // namespace memreel::memtrace
