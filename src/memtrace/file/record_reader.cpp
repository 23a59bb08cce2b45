#include "memtrace/file/record_reader.hpp"

#include "memtrace/client_heaps.hpp"

namespace memreel::memtrace {

RecordReader::RecordReader(const File& file, uint64_t end, std::optional<uint32_t> version,
                           uint64_t ticks_per_second)
    : in_(file, sizeof(TableOffsets), end),
      trusted_(version.has_value()),
      ticks_per_second_(static_cast<double>(ticks_per_second)) {
    if (version) names_heap_ = *version >= 3;
}

// Without a footer the version is unknown, and with it the size of a block's record. Each header gives the
// size of the record before it, so this tests whether a header follows where the shorter form would end.
bool RecordReader::guess_names_heap(uint32_t code) {
    const size_t short_size = record_size(code, false);
    const std::string_view ahead = in_.peek(short_size + sizeof(RecordHeader));
    if (ahead.size() < short_size + 2 * sizeof(uint32_t)) return true;
    RecordHeader following;
    ahead.substr(short_size).copy(reinterpret_cast<char*>(&following), sizeof following);
    return record_size(following.code) == 0 || following.back_distance != short_size;
}

bool RecordReader::next(Event& event) {
    const std::optional<RecordHeader> header =
        store::header_from<RecordHeader>(in_.peek(sizeof(RecordHeader)));
    if (!header || (!trusted_ && header->back_distance != previous_size_)) return false;
    if (!names_heap_ && header->code >= index_of(Code::kHeapAllocate))
        names_heap_ = guess_names_heap(header->code);

    const bool names_heap = names_heap_.value_or(true);
    const size_t size = record_size(header->code, names_heap);
    const double ticks = header->seconds * ticks_per_second_ + 0.5;
    if (size == 0 || size > in_.remaining() || !(ticks >= 0)) return false;

    event = {.code = static_cast<Code>(header->code),
             .ticks = ticks < 0x1p64 ? static_cast<uint64_t>(ticks) : UINT64_MAX,
             .scope_kind = header->scope_kind,
             .scope_text = header->scope_text,
             .stack = header->stack,
             .heap = kHeapByCore};
    const char* bytes = in_.take(size).data() + sizeof(RecordHeader);
    for (const RecordField& field : body_of(header->code, names_heap)) {
        uint64_t value = 0;
        std::memcpy(&value, std::exchange(bytes, bytes + field.bytes), field.bytes);
        event.*field.member = value;
    }
    previous_size_ = size;
    return true;
}

}  // namespace memreel::memtrace
