#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "memtrace/stream/protocol.hpp"

namespace memreel::memtrace {

// One event of a stream, with the table entries that it defines. It borrows the stream's bytes.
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

// Decodes a MemTrace client's bytes, one whole event at a time.
class StreamDecoder {
public:
    // Takes the first event off `bytes`. If it is not all there, nothing changes and the result is null.
    // An Error if the bytes cannot be the start of an event within the limits.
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
