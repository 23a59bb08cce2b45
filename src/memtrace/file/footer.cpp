#include "memtrace/file/footer.hpp"

#include "memtrace/file/file_layout.hpp"
#include "store/file/bytes.hpp"

namespace memreel::memtrace {
namespace {

template <class ReadItem>
Footer::List skip_list(FileCursor& in, ReadItem read_item) {
    const auto count = in.read<uint32_t>();
    const Footer::List list{in.position(), count};
    for (uint32_t item = 0; item < count; ++item) read_item(in);
    return list;
}

}  // namespace

std::string read_text(FileCursor& in) {
    const std::string_view ahead = in.peek(store::kMaxVarintBytes);
    store::ByteReader length(ahead);
    const uint64_t size = length.varint();
    if (size > kMaxStringBytes)
        throw Error("a string of {} bytes passes the limit of {}", size, kMaxStringBytes);
    in.skip(ahead.size() - length.remaining());
    return std::string(in.take(size));
}

Footer::Mark read_mark(FileCursor& in) { return {read_text(in), in.read<uint64_t>()}; }

Footer::Symbol read_symbol(FileCursor& in) {
    Footer::Symbol symbol{.address = in.read<uint64_t>()};
    symbol.location.file = read_text(in);
    symbol.location.line = static_cast<uint32_t>(std::max(in.read<int32_t>(), 0));
    symbol.location.function = read_text(in);
    return symbol;
}

std::optional<uint64_t> find_footer(const File& file) {
    const uint64_t size = file.size();
    if (size < sizeof(TableOffsets) + sizeof(uint32_t) + sizeof(uint64_t)) return std::nullopt;
    const uint64_t end = size - sizeof(uint64_t);
    const auto offset = FileCursor(file, end, size).read<uint64_t>();
    if (offset < sizeof(TableOffsets) || offset > end - sizeof(uint32_t)) return std::nullopt;
    const auto magic = FileCursor(file, offset, offset + sizeof(uint32_t)).read<uint32_t>();
    return magic - kFooterMagicV0 <= kNewestVersion ? std::optional(offset) : std::nullopt;
}

Footer read_footer(const File& file, uint64_t offset) {
    FileCursor in(file, offset, file.size() - sizeof(uint64_t));
    Footer footer{.offset = offset, .version = in.read<uint32_t>() - kFooterMagicV0};
    Client& client = footer.client;
    client.platform = read_text(in);
    client.pointer_size = in.read<uint32_t>();
    in.skip(2 * sizeof(uint64_t));  // the stream's events and bytes
    client.address = read_text(in);
    footer.last_ticks = in.read<uint64_t>();
    client.ticks_per_second = in.read<uint64_t>();
    footer.records_end = in.read<uint64_t>();
    if (footer.records_end < sizeof(TableOffsets) || footer.records_end > offset)
        throw Error("it puts the end of the events outside the file");

    const auto modules = in.read<uint32_t>();
    if (modules > kMaxModules) throw Error("its list of modules passes the limit of {}", kMaxModules);
    while (footer.modules.size() < modules)
        footer.modules.push_back({read_text(in), in.read<uint64_t>(), in.read<uint64_t>()});
    footer.marks = skip_list(in, read_mark);
    in.skip(in.read<uint32_t>() * sizeof(uint64_t));  // the frame addresses, which the stacks have too
    footer.symbols = skip_list(in, read_symbol);

    if (footer.version >= 1) client.anchor = in.read<uint64_t>();
    if (footer.version >= 2) {
        client.executable = read_text(in);
        footer.warning_count = static_cast<uint32_t>(std::max(in.read<int32_t>(), 0));
    }
    if (footer.version >= 4) footer.warning_texts = skip_list(in, read_text);
    return footer;
}

}  // namespace memreel::memtrace
