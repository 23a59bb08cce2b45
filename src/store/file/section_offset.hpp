#pragma once

#include "store/file/bytes.hpp"
#include "store/file/framing.hpp"

namespace memreel::store {

// A position in the body of a section. The kind is part of the type, so that an offset into a census cannot
// be used on a chunk. Only that kind's writer makes one, and only its reader takes one.
template <SectionKind Kind>
class SectionOffset {
public:
    SectionOffset() = default;

    void write(ByteWriter& out) const { out.put_fixed64(value_); }
    static SectionOffset read(ByteReader& in) { return SectionOffset(in.fixed64()); }
    bool operator==(const SectionOffset&) const = default;

private:
    template <SectionKind>
    friend class SectionWriter;
    template <SectionKind>
    friend class SectionReader;

    explicit SectionOffset(uint64_t value) : value_(value) {}

    uint64_t value_ = 0;
};

}  // namespace memreel::store
