#pragma once

// What the recorder tells the collector about CPython. A code object goes by its address, and is described
// before the first stack that has it. An address that Python reuses is described again.

#include <string_view>

#include "ring/record.hpp"

namespace memreel::ring {

// The first field of a Kind::kPythonEvent record.
enum class PythonEvent : Word {
    kStart,  // this image records Python's objects
    kLines,  // a piece of the line table of the next kCode on this ring
    kCode,   // address, first line, LineFormat, bytes in a character of each text; name, file
    kCheck,  // the digest of the record's stack, as Python itself has it
};

// How a code object maps its instructions to lines.
enum class LineFormat : uint8_t {
    kSteps,      // co_lnotab of 3.9
    kRanges,     // co_linetable of 3.10
    kLocations,  // co_linetable from 3.11, where a code object also has its qualified name
};

// One frame of a Kind::kPythonStack record.
struct MixedFrame {
    static constexpr Word kPython = Word{1} << 63;

    // `offset` is in bytes of bytecode, and is negative before the first instruction. `generation` only
    // tells the code objects of one address apart, when the recorder compares two stacks.
    static constexpr MixedFrame python(Word code, int32_t offset, uint32_t generation) {
        return {code, kPython | Word{generation} << 32 | static_cast<uint32_t>(offset)};
    }
    // Stands for the interpreter's own frames while it runs no Python code.
    static constexpr MixedFrame interpreter() { return {0, kPython}; }

    constexpr bool is_python() const { return place != 0; }
    constexpr int32_t offset() const { return static_cast<int32_t>(place); }
    bool operator==(const MixedFrame&) const = default;

    Word address;  // a return address, or a code object
    Word place;    // 0 for a return address
};
inline constexpr size_t kMaxMixedFrames = (kMaxRecordWords - kHeaderWords - 2) / 2;

// For kCheck. A stack's digest takes in the digest of each frame, from the innermost.
constexpr Word add_to_digest(Word digest, Word value) {
    return (digest ^ value ^ digest >> 32) * 0x100000001b3;
}

// The texts are as kCode has them.
constexpr Word digest_of_code(std::string_view name, std::string_view file) {
    Word digest = name.size();
    for (const std::string_view text : {name, file}) {
        for (const char byte : text) digest = add_to_digest(digest, static_cast<uint8_t>(byte));
    }
    return digest;
}

}  // namespace memreel::ring
