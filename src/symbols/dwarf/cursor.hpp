#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.hpp"

namespace memreel::symbols {

// Reads DWARF's encodings, for the parts that libdw does not read, or too slowly. It throws at the end of
// the bytes.
class Cursor {
public:
    // `subject` names the bytes in the error, such as "a line table".
    Cursor(std::string_view bytes, const char* subject) : rest_(bytes), subject_(subject) {}

    size_t size() const { return rest_.size(); }
    [[noreturn]] void damaged() const { throw Error("{} is damaged", subject_); }

    std::string_view bytes(uint64_t count) {
        if (count > rest_.size()) damaged();
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    uint8_t byte() { return static_cast<uint8_t>(bytes(1).front()); }

    uint64_t fixed(size_t size) {
        uint64_t value = 0;
        std::memcpy(&value, bytes(size).data(), std::min(size, sizeof value));
        return value;
    }

    // A negative number is returned in two's complement.
    uint64_t leb128(bool is_signed = false) {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64;) {
            const uint8_t next = byte();
            value |= uint64_t{next & 0x7fU} << shift;
            shift += 7;
            if ((next & 0x80) != 0) continue;
            return is_signed && (next & 0x40) != 0 && shift < 64 ? value | UINT64_MAX << shift : value;
        }
        damaged();
    }

    // Without its terminator.
    std::string_view text() {
        const std::string_view taken = bytes(rest_.find('\0'));
        byte();
        return taken;
    }

private:
    std::string_view rest_;
    const char* subject_;
};

// Appends the number in as many bytes as its type has.
template <class T>
void put_fixed(std::string& out, const T& value) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Appends a signed LEB128, which for a positive number is a valid unsigned one too.
inline void put_leb128(std::string& out, int64_t value) {
    for (; value < -64 || value > 63; value >>= 7) out += static_cast<char>(value | 0x80);
    out += static_cast<char>(value & 0x7f);
}

}  // namespace memreel::symbols
