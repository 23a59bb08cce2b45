#pragma once

#include <cstdint>
#include <cstring>

namespace memreel::recorder {

// Reads DWARF's encodings from a range of memory. Past its end it yields zeros and is failed().
class DwarfReader {
public:
    DwarfReader() = default;
    DwarfReader(const uint8_t* begin, const uint8_t* end) : next_(begin), end_(end) {}

    template <class T>
    T fixed() {
        T value{};
        if (const uint8_t* bytes = skip(sizeof value)) std::memcpy(&value, bytes, sizeof value);
        return value;
    }
    uint8_t byte() { return fixed<uint8_t>(); }
    uint64_t unsigned_leb() { return leb(false); }
    int64_t signed_leb() { return static_cast<int64_t>(leb(true)); }

    // A DW_EH_PE value. Of the bases, Linux's toolchains use only the value's own position.
    uint64_t pointer(uint8_t encoding) {
        const uint64_t base = (encoding & 0x70) == 0x10 ? reinterpret_cast<uint64_t>(next_) : 0;
        if ((encoding & 0x70) > 0x10) fail();
        switch (encoding & 0x0f) {
            case 0x0:
            case 0x4:
            case 0xc: return base + fixed<uint64_t>();
            case 0x1: return base + unsigned_leb();
            case 0x2: return base + fixed<uint16_t>();
            case 0x3: return base + fixed<uint32_t>();
            case 0x9: return base + signed_leb();
            case 0xa: return base + fixed<int16_t>();
            case 0xb: return base + fixed<int32_t>();
            default: return fail(), 0;
        }
    }

    // The bytes skipped, or null.
    const uint8_t* skip(uint64_t size) {
        if (size > remaining()) return fail(), nullptr;
        next_ += size;
        return next_ - size;
    }
    DwarfReader block(uint64_t size) {
        const uint8_t* begin = skip(size);
        return begin != nullptr ? DwarfReader(begin, next_) : DwarfReader();
    }

    const uint8_t* position() const { return next_; }
    uint64_t remaining() const { return static_cast<uint64_t>(end_ - next_); }
    bool failed() const { return failed_; }
    void fail() {
        failed_ = true;
        next_ = end_;
    }

private:
    uint64_t leb(bool is_signed) {
        uint64_t value = 0;
        for (int shift = 0; shift < 64; shift += 7) {
            const uint8_t part = byte();
            value |= uint64_t{part & 0x7fU} << shift;
            if (part >= 0x80) continue;
            return is_signed && (part & 0x40) != 0 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
        }
        return fail(), 0;
    }

    const uint8_t* next_ = nullptr;
    const uint8_t* end_ = nullptr;
    bool failed_ = false;
};

}  // namespace memreel::recorder
