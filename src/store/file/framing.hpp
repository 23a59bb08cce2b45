#pragma once

// How a trace file is cut into sections, and a section into parts. docs/format.md has the whole format.
//
//   file      FileHeader section...
//   section   SectionHeader part... summary
//   part      PartHeader bytes
//
// A section's summary is a few uncompressed bytes that say what it holds, such as the steps and times of a
// chunk. Opening a trace reads every summary and hardly any part, so a query can choose the sections that it
// needs. Each part is compressed and checksummed by itself, so a query can read a piece of a section.
//
// Sections are only ever appended, and a header's checksum shows that it is whole. So however a recording is
// interrupted, the whole sections at the start of the file are a valid trace.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace memreel::store {

// Traces are written in the latest version, and read in any.
inline constexpr uint32_t kFirstFormatVersion = 1;
inline constexpr uint32_t kFormatVersion = 2;
inline constexpr size_t kMaxPartBytes = 16 << 20;
inline constexpr size_t kMaxSummaryBytes = 8 << 20;
// A writer of a long list starts another part when the current one reaches this size.
inline constexpr size_t kDefaultPartBytes = 1 << 20;

// The numbers are stored in traces, so new kinds go at the end. A reader skips kinds that it does not know.
enum class SectionKind : uint32_t {
    kUncommitted,  // stands in the header of a long section until it is closed
    kProcess,
    kDefinitions,
    kChunk,
    kModules,
    kNotes,
    kTotals,
    kCensus,
    kSymbols,
    kCaveat,
    kEnding,
    kDirectory,
    kResidency,
    kManagedCode,
    kResidentLevels,
    kSnapshot,
    kDropped,
};
std::string name_of(SectionKind kind);

struct FileHeader {
    static constexpr std::array<char, 8> kMagic = {'\x89', 'R', 'E', 'E', 'L', '\r', '\n', '\x1a'};

    std::array<char, 8> magic = kMagic;
    uint32_t version = kFormatVersion;
    uint32_t inverse_version = ~version;  // tells damage from a newer version
};

struct SectionHeader {
    SectionKind kind{};
    uint32_t summary_size = 0;
    uint64_t body_size = 0;
    uint64_t summary_checksum = 0;
    uint64_t checksum = 0;

    static SectionHeader make(uint64_t offset, SectionKind kind, uint64_t body_size,
                              std::string_view summary);
    bool intact(uint64_t offset) const;
    bool matches(std::string_view summary) const;
};

struct PartHeader {
    uint32_t stored_size = 0;
    uint32_t size = 0;  // equal to stored_size if the bytes are not compressed
    uint32_t checksum = 0;
};

template <class Header>
std::string_view bytes_of(const Header& header) {
    return {reinterpret_cast<const char*>(&header), sizeof header};
}

template <class Header>
std::optional<Header> header_from(std::string_view bytes) {
    Header header;
    if (bytes.size() < sizeof header) return std::nullopt;
    bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
    return header;
}

// A part that is ready for the file. Packing is the slow half of writing, and may be done on any thread.
struct PackedPart {
    std::string stored;
    uint32_t size = 0;  // when unpacked
};
PackedPart pack_part(std::string_view bytes);

// These write and read a part whose header is at `offset` in the file. The checksum is seeded with that
// offset, so that good bytes in the wrong place fail too.
void append_part(std::string& out, uint64_t offset, const PackedPart& part);
std::string unpack_part(uint64_t offset, const PartHeader& header, std::string stored);

}  // namespace memreel::store
