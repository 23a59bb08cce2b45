#include "store/file/framing.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <cstddef>
#include <memory>

#include "base/error.hpp"

namespace memreel::store {
namespace {

constexpr int kCompressionLevel = 1;
// For a part smaller than this, zstd would save too few bytes to be worth the microseconds that it takes to
// start.
constexpr size_t kMinCompressedBytes = 256;

uint64_t checksum_of(std::string_view bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t checksum_of(const SectionHeader& header, uint64_t offset) {
    return checksum_of(bytes_of(header).substr(0, offsetof(SectionHeader, checksum)), offset);
}

uint32_t part_checksum(uint64_t offset, uint32_t size, std::string_view stored) {
    return static_cast<uint32_t>(checksum_of(stored, offset ^ (uint64_t{size} << 32)));
}

std::string compress(std::string_view bytes) {
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                    ZSTD_freeCCtx);
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(),
                                          bytes.size(), kCompressionLevel);
    if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
    packed.resize(size);
    return packed;
}

}  // namespace

std::string name_of(SectionKind kind) {
    static constexpr std::array kNames = {
        "uncommitted", "process",      "definitions", "chunk",    "modules", "notes",
        "totals",      "census",       "symbols",     "caveat",   "ending",  "directory",
        "residency",   "managed code", "levels",      "snapshot", "dropped"};
    const auto index = static_cast<size_t>(kind);
    return index < kNames.size() ? kNames[index] : fmt::format("unknown kind {}", index);
}

SectionHeader SectionHeader::make(uint64_t offset, SectionKind kind, uint64_t body_size,
                                  std::string_view summary) {
    if (summary.size() > kMaxSummaryBytes)
        throw Error("the summary of a {} section is too large", name_of(kind));
    SectionHeader header{kind, static_cast<uint32_t>(summary.size()), body_size, checksum_of(summary, 0)};
    header.checksum = checksum_of(header, offset);
    return header;
}

bool SectionHeader::intact(uint64_t offset) const {
    return checksum == checksum_of(*this, offset) && summary_size <= kMaxSummaryBytes;
}

bool SectionHeader::matches(std::string_view summary) const {
    return summary_checksum == checksum_of(summary, 0);
}

PackedPart pack_part(std::string_view bytes) {
    if (bytes.size() > kMaxPartBytes) throw Error("a part of {} bytes is too large to store", bytes.size());
    const std::string packed = bytes.size() < kMinCompressedBytes ? std::string() : compress(bytes);
    return {std::string(!packed.empty() && packed.size() < bytes.size() ? packed : bytes),
            static_cast<uint32_t>(bytes.size())};
}

void append_part(std::string& out, uint64_t offset, const PackedPart& part) {
    out += bytes_of(PartHeader{static_cast<uint32_t>(part.stored.size()), part.size,
                               part_checksum(offset, part.size, part.stored)});
    out += part.stored;
}

std::string unpack_part(uint64_t offset, const PartHeader& header, std::string stored) {
    if (header.checksum != part_checksum(offset, header.size, stored))
        throw Error("its checksum does not match");
    if (header.size == header.stored_size) return stored;
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                    ZSTD_freeDCtx);
    std::string bytes(header.size, '\0');
    if (ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), stored.data(), stored.size()) !=
        bytes.size()) {
        throw Error("it does not decompress");
    }
    return bytes;
}

}  // namespace memreel::store
