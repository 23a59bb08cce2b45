#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace memreel::store {

// Maps the differences 0, -1, 1, -2... to 0, 1, 2, 3..., so that a small negative one makes a short varint.
constexpr uint64_t zigzag(uint64_t difference) { return (difference << 1) ^ (0 - (difference >> 63)); }
constexpr uint64_t unzigzag(uint64_t value) { return (value >> 1) ^ (0 - (value & 1)); }

inline constexpr size_t kMaxVarintBytes = 10;

// Writes `value` as LEB128, and returns the position after it.
inline uint8_t* put_varint(uint8_t* out, uint64_t value) {
    if (value < (1U << 14)) {
        // Values of one and of two bytes alternate unpredictably, so a branch between them would be slow.
        // This always stores two bytes, for which the buffer must have room.
        const uint64_t more = value >= 0x80 ? 1 : 0;
        const auto pair = static_cast<uint16_t>((value & 0x7f) | (more << 7) | ((value >> 7) << 8));
        std::memcpy(out, &pair, sizeof pair);
        return out + 1 + more;
    }
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<uint8_t>(value | 0x80);
    *out++ = static_cast<uint8_t>(value);
    return out;
}

// To make a struct storable, specialise this as a tuple of its members in their stored order. layouts.hpp has
// examples.
template <class T>
inline constexpr auto kLayout = nullptr;

template <class T>
concept Number = std::is_unsigned_v<T> || std::is_enum_v<T>;

template <class T>
concept Record = !std::is_null_pointer_v<decltype(kLayout<T>)>;

class ByteWriter {
public:
    template <class... Values>
    void put(const Values&... values) {
        (put_one(values), ...);
    }
    void put_fixed64(uint64_t value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }

    size_t size() const { return bytes_.size(); }
    std::string take() { return std::exchange(bytes_, {}); }

private:
    template <Number T>
    void put_one(T value) {
        uint8_t buffer[kMaxVarintBytes];
        const uint8_t* end = put_varint(buffer, static_cast<uint64_t>(value));
        for (const uint8_t* byte = buffer; byte != end; ++byte) bytes_.push_back(static_cast<char>(*byte));
    }
    void put_one(std::string_view text) {
        put_one(text.size());
        bytes_.append(text);
    }
    template <class T>
    void put_one(const std::vector<T>& values) {
        put_one(values.size());
        for (const T& value : values) put_one(value);
    }
    template <class A, class B>
    void put_one(const std::pair<A, B>& pair) {
        put(pair.first, pair.second);
    }
    template <Record T>
    void put_one(const T& record) {
        std::apply([&](auto... member) { put(record.*member...); }, kLayout<T>);
    }

    std::string bytes_;
};

// Reads what ByteWriter wrote, and throws an Error rather than read past the end. It does not own the bytes.
class ByteReader {
public:
    ByteReader() = default;
    explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}
    explicit ByteReader(std::string&&) = delete;

    [[gnu::always_inline]] uint64_t varint() {
        uint64_t value = 0;
        for (int shift = 0; next_ != end_ && shift < 64; shift += 7) {
            const auto byte = static_cast<uint8_t>(*next_++);
            value |= uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80) return value;
        }
        malformed();
    }
    std::string_view take(uint64_t size) {
        if (size > remaining()) malformed();
        return {std::exchange(next_, next_ + size), size};
    }
    uint64_t fixed64() {
        uint64_t value = 0;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

    template <class... Values>
    void get(Values&... values) {
        (get_one(values), ...);
    }
    template <class T>
    T read() {
        T value{};
        get_one(value);
        return value;
    }

    size_t remaining() const { return static_cast<size_t>(end_ - next_); }
    bool done() const { return next_ == end_; }
    [[noreturn]] static void malformed();

private:
    template <Number T>
    void get_one(T& value) {
        const uint64_t wide = varint();
        value = static_cast<T>(wide);
        if (static_cast<uint64_t>(value) != wide) malformed();
    }
    void get_one(std::string_view& text) { text = take(varint()); }
    void get_one(std::string& text) { text = take(varint()); }
    template <class T>
    void get_one(std::vector<T>& values) {
        values.clear();
        for (uint64_t count = varint(); count > 0; --count) get_one(values.emplace_back());
    }
    template <class A, class B>
    void get_one(std::pair<A, B>& pair) {
        get(pair.first, pair.second);
    }
    template <Record T>
    void get_one(T& record) {
        std::apply([&](auto... member) { get(record.*member...); }, kLayout<T>);
    }

    const char* next_ = nullptr;
    const char* end_ = nullptr;
};

template <class... Values>
std::string to_bytes(const Values&... values) {
    ByteWriter out;
    out.put(values...);
    return out.take();
}

template <class T>
T from_bytes(std::string_view bytes) {
    return ByteReader(bytes).read<T>();
}

}  // namespace memreel::store
