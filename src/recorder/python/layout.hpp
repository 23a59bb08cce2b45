#pragma once

// Where each version of CPython keeps what the recorder reads. The numbers are offsets in bytes, and hold for
// every 64-bit processor. tests/e2e/release_python.py checks each version against the interpreter itself.

#include <array>
#include <cstdint>
#include <cstring>

#include "recorder/attributes.hpp"
#include "ring/python.hpp"

namespace memreel::recorder::python {

// A native call of the interpreter's loop runs one or more Python frames. This says how to find that call's
// place on the native stack, its *anchor*.
enum class Anchors : uint8_t {
    kLoopAddresses,   // nothing marks it, so it is found by its return address; one frame for each call
    kCFramePerFrame,  // each call has a CFrame among its variables, and runs one frame
    kCFramePerCall,   // each call has a CFrame, which points to the innermost of its frames
    kEntryFrames,     // each call has a frame without code among its variables, outside its other frames
};

struct Layout {
    int minor_version;
    ring::LineFormat lines;
    Anchors anchors;
    struct {
        uint16_t frame;  // 0 if only the CFrame has it
        uint16_t cframe;
    } thread;  // PyThreadState
    struct {
        uint16_t frame;
        uint16_t previous;
    } cframe;  // _PyCFrame
    struct {
        uint16_t previous;
        uint16_t code;
        uint16_t
            instruction;  // an index of 32 bits before 3.11, and since then a pointer into the code object
        uint16_t owner;
    } frame;  // _PyInterpreterFrame, or PyFrameObject before 3.11
    struct {
        uint16_t first_line;
        uint16_t file;
        uint16_t name;
        uint16_t lines;
        uint16_t first_traceable;
        uint16_t size;  // without the bytecode, which follows from 3.11 on
    } code;             // PyCodeObject
    struct {
        uint16_t ascii_size;
        uint16_t compact_size;
    } text;  // PyASCIIObject and PyCompactUnicodeObject, which the characters follow

    bool has_instruction_pointers() const { return lines == ring::LineFormat::kLocations; }
};

// clang-format off
inline constexpr std::array<Layout, 7> kLayouts = {{
    //                                                            thread    cframe   frame             code                           text
    { 9, ring::LineFormat::kSteps,     Anchors::kLoopAddresses,  {24,  0}, {0,  0}, {24, 32, 104,  0}, {40, 104, 112, 120,   0, 176}, {48, 72}},
    {10, ring::LineFormat::kRanges,    Anchors::kCFramePerFrame, {24, 48}, {0,  8}, {24, 32,  96,  0}, {40, 104, 112, 120,   0, 176}, {48, 72}},
    {11, ring::LineFormat::kLocations, Anchors::kCFramePerCall,  { 0, 56}, {8, 16}, {48, 32,  56, 69}, {72, 112, 128, 136, 168, 184}, {48, 72}},
    {12, ring::LineFormat::kLocations, Anchors::kEntryFrames,    { 0, 56}, {0,  8}, { 8,  0,  56, 70}, {68, 112, 128, 136, 176, 192}, {40, 56}},
    {13, ring::LineFormat::kLocations, Anchors::kEntryFrames,    {72,  0}, {0,  0}, { 8,  0,  56, 70}, {68, 112, 128, 136, 184, 200}, {40, 56}},
    {14, ring::LineFormat::kLocations, Anchors::kEntryFrames,    {72,  0}, {0,  0}, { 8,  0,  56, 74}, {68, 112, 128, 136, 192, 208}, {40, 56}},
    {15, ring::LineFormat::kLocations, Anchors::kEntryFrames,    {72,  0}, {0,  0}, { 8,  0,  56, 74}, {68, 112, 128, 136, 192, 208}, {40, 56}},
}};
// clang-format on

// These are the same in all versions.
inline constexpr size_t kObjectType = 8;
inline constexpr size_t kObjectLength = 16;  // of bytes and of text
inline constexpr size_t kBytesData = 32;
inline constexpr size_t kTextState = 32;
inline constexpr size_t kTypeInstanceSize = 32;
inline constexpr size_t kTypeDeallocator = 48;
inline constexpr uint8_t kOwnedByGenerator = 1;
inline constexpr uint8_t kFirstEntryOwner = 3;
// From 3.14, a frame's reference to its code has flags in these bits.
inline constexpr uint64_t kReferenceTags = 3;

template <class T = uint64_t>
MEMREEL_INLINE T load(uint64_t address) {
    T value;
    std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return value;
}

}  // namespace memreel::recorder::python
