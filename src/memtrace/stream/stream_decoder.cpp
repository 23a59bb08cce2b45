#include "memtrace/stream/stream_decoder.hpp"

#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace memreel::memtrace {

// Reads the fields of one event. Past the end of the bytes it returns zeros and require() never throws, so
// the caller needs to check ran_out() only once, after the whole event.
class StreamDecoder::Cursor {
public:
    explicit Cursor(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

    // A number has seven bits in each byte, lowest first. Unlike in LEB128, the high bit marks the last byte.
    // The fast path loads eight bytes, masks off those after the last, and squeezes out the high bits in
    // three steps.
    uint64_t number() {
        constexpr uint64_t kHighBits = 0x8080808080808080;
        uint64_t word = 0;
        if (end_ - next_ >= 8) std::memcpy(&word, next_, 8);
        const uint64_t last = word & kHighBits;
        if (last == 0) [[unlikely]] {
            return number_by_bytes();
        }
        next_ += std::countr_zero(last) / 8 + 1;
        word &= (last ^ (last - 1)) & ~kHighBits;
        word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
        word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
        return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
    }

    // Reads a number that nearly always has one byte, such as an event's code. A well-predicted branch lets
    // the processor start on the next field at once, while number() makes it wait for the length.
    uint64_t small_number() {
        if (next_ != end_ && (*next_ & 0x80) != 0) [[likely]] {
            return *next_++ & 0x7f;
        }
        return number();
    }

    std::string_view take(size_t size) {
        if (size <= static_cast<size_t>(end_ - next_)) return {std::exchange(next_, next_ + size), size};
        next_ = end_;
        ran_out_ = true;
        return {};
    }

    template <class... Args>
    void require(bool holds, fmt::format_string<const Args&...> fault, const Args&... args) const {
        if (!holds && !ran_out_) [[unlikely]] {
            throw Error(fault, args...);
        }
    }

    const char* position() const { return next_; }
    bool ran_out() const { return ran_out_; }

private:
    uint64_t number_by_bytes() {
        uint64_t value = 0;
        for (int shift = 0; next_ != end_; shift += 7) {
            const auto byte = static_cast<uint8_t>(*next_++);
            if (shift == 63 && (byte | 1) != 0x81) throw Error("a number has more than 64 bits");
            value |= uint64_t{byte & 0x7fU} << shift;
            if (byte >= 0x80) return value;
        }
        ran_out_ = true;
        return 0;
    }

    const char* next_;
    const char* end_;
    bool ran_out_ = false;
};

const StreamEvent* StreamDecoder::next(std::string_view& bytes) {
    Cursor in(bytes.substr(0, kMaxEventBytes));
    const uint64_t code = in.small_number();
    in.require(begun_ || code == index_of(Code::kBeginStream), "it does not begin as a MemTrace stream does");
    constexpr uint32_t kKnownCodes = 0b1'1111'1100'0011'1100'0001'1110;
    in.require(code < 32 && (kKnownCodes >> code & 1) != 0, "{} is no event code", code);

    event_.code = static_cast<Code>(code);
    event_.new_strings.clear();
    event_.scope_kind = in.small_number();
    if (event_.scope_kind != kNoScope) event_.scope_text = read_string(in);
    event_.ticks = in.number();
    read_stack(in);
    read_fields(in);

    if (in.ran_out()) {
        if (bytes.size() >= kMaxEventBytes)
            throw Error("an event passes the limit of {} bytes", kMaxEventBytes);
        return nullptr;
    }
    begun_ = true;
    strings_ += event_.new_strings.size();
    stacks_ += event_.defines_stack ? 1 : 0;
    bytes.remove_prefix(static_cast<size_t>(in.position() - bytes.data()));
    return &event_;
}

inline uint64_t StreamDecoder::read_string(Cursor& in) {
    const uint64_t index = in.number();
    const uint64_t defined = strings_ + event_.new_strings.size();
    if (index < defined) return index;
    in.require(index == defined, "string {} is used, but only {} are defined", index, defined);
    const uint64_t size = in.number();
    in.require(size <= kMaxStringBytes, "a string of {} bytes passes the limit of {}", size, kMaxStringBytes);
    event_.new_strings.push_back(in.take(size));
    return index;
}

inline void StreamDecoder::read_stack(Cursor& in) {
    event_.stack = in.number();
    event_.defines_stack = event_.stack >= stacks_;
    if (!event_.defines_stack) return;
    in.require(event_.stack == stacks_, "stack {} is used, but only {} are defined", event_.stack, stacks_);
    const uint64_t depth = in.number();
    in.require(depth <= kMaxStackFrames, "a stack of {} frames passes the limit of {}", depth,
               kMaxStackFrames);
    event_.frames.clear();
    while (event_.frames.size() < depth && !in.ran_out()) event_.frames.push_back(in.number());
}

inline void StreamDecoder::read_begin(Cursor& in) {
    const uint64_t magic = in.number();
    in.require(magic == kStreamMagic, "its magic number is {:#x}, and MemTrace's is {:#x}", magic,
               kStreamMagic);
    event_.begin = {read_string(in), in.number(), in.number(), in.number()};
    in.require(event_.begin.ticks_per_second != 0, "its clock has 0 ticks a second");
}

inline void StreamDecoder::read_modules(Cursor& in) {
    event_.modules.clear();
    while (in.number() != 0) {
        in.require(event_.modules.size() < kMaxModules, "a list of modules passes the limit of {}",
                   kMaxModules);
        event_.modules.push_back({read_string(in), in.number(), in.number()});
    }
}

inline void StreamDecoder::read_fields(Cursor& in) {
    const Code code = event_.code;
    if (code >= Code::kHeapCreate) event_.heap = in.small_number();
    switch (code) {
        case Code::kBeginStream: return read_begin(in);
        case Code::kModuleDump: return read_modules(in);
        case Code::kEndStream:
        case Code::kHeapDestroy: return;
        case Code::kMark:
        case Code::kHeapCreate: break;
        case Code::kAddressFree:
        case Code::kHeapFree: event_.address = in.number(); return;
        case Code::kHeapReallocate: event_.old_address = in.number(); [[fallthrough]];
        default: event_.address = in.number(); event_.size = in.number();
    }
    if (has_name(code)) event_.name = read_string(in);
}

}  // namespace memreel::memtrace
