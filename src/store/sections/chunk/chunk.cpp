#include "store/sections/chunk/chunk.hpp"

#include "store/sections/block_columns.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<Level> = std::tuple(&Level::last, &Level::least, &Level::most,
                                                  &Level::most_step);
template <>
inline constexpr auto kLayout<HeapLevel> = std::tuple(&HeapLevel::heap, &HeapLevel::level);
template <>
inline constexpr auto kLayout<Range> = std::tuple(&Range::begin, &Range::end);
template <>
inline constexpr auto kLayout<ChunkDetail> = std::tuple(&ChunkDetail::heaps, &ChunkDetail::regions);
template <>
inline constexpr auto kLayout<ChunkSummary> = std::tuple(&ChunkSummary::first_step, &ChunkSummary::rows,
                                                         &ChunkSummary::first_event, &ChunkSummary::events,
                                                         &ChunkSummary::first_time, &ChunkSummary::last_time,
                                                         &ChunkSummary::allocations, &ChunkSummary::deaths,
                                                         &ChunkSummary::oldest_death, &ChunkSummary::total);

namespace {

// The inverse of ChunkEncoder. It makes the same predictions in the same order, and checks every id and link,
// since a damaged or foreign file may have valid checksums.
class RowDecoder {
public:
    RowDecoder(ChunkReader& reader, const ChunkSummary& summary, size_t sites, size_t stacks)
        : summary_(summary),
          site_count_(sites),
          stack_count_(stacks),
          tags_(reader.read_part()),
          times_(reader.read_part()),
          ticks_(reader.read_part()),
          threads_(reader.read_part()),
          sites_(reader.read_part()),
          sizes_(reader.read_part()),
          addresses_(reader.read_part()),
          links_(reader.read_part()),
          extras_(reader.read_part()),
          deaths_(read_block_columns(reader, summary.deaths, {sites, summary.first_step})) {}

    std::vector<Row> decode() {
        if (tags_.size() != summary_.rows) ByteReader::malformed();
        rows_.reserve(tags_.size());
        size_t time_change = next_change(times_, 0);
        size_t thread_change = next_change(threads_, 0);
        Row row{.time = summary_.first_time};
        uint64_t events = 0;
        for (size_t i = 0; i < tags_.size(); ++i) {
            if (i == time_change) {
                row.time += ticks_.varint();
                time_change = next_change(times_, i);
            }
            if (i == thread_change) {
                row.thread = threads_.read<ThreadId>();
                thread_change = next_change(threads_, i);
            }
            decode_row(static_cast<uint8_t>(tags_[i]), row);
            events += completes_event(row.kind) ? 1 : 0;
            rows_.push_back(row);
        }
        if (events != summary_.events || row.time != summary_.last_time) ByteReader::malformed();
        return std::move(rows_);
    }

private:
    static size_t next_change(ByteReader& runs, size_t row) {
        return runs.done() ? SIZE_MAX : row + runs.varint();
    }

    void decode_row(uint8_t tag, Row& row) {
        row.kind = static_cast<RowKind>(tag & 7);
        const int mode = (tag >> kTagModeShift) & 3;
        const uint64_t extra = (tag & kTagExtra) != 0 ? extras_.varint() : 0;
        row.stack = StackId::kEmpty;
        if (begins_block(row.kind)) {
            row.block = begun(static_cast<AddressMode>(mode), extra);
        } else if (ends_block(row.kind) && extra < stack_count_) {
            row.block = ended(static_cast<LinkMode>(mode));
            row.stack = static_cast<StackId>(extra);
            address_prediction_.freed(row.block.address, row.block.size);
        } else if (row.kind == RowKind::kNote) {
            row.block = {};
        } else {
            ByteReader::malformed();
        }
    }

    Block begun(AddressMode mode, uint64_t age) {
        Block block{.placed = summary_.first_step + rows_.size(), .site = sites_.read<SiteId>()};
        if (index_of(block.site) >= site_count_ || age > block.placed) ByteReader::malformed();
        block.birth = block.placed - age;
        block.size = size_prediction_.decode(block.site, sizes_.varint());
        block.address = address_prediction_.decode(mode, block.size, addresses_);
        return block;
    }

    const Block& ended(LinkMode mode) {
        if (mode == LinkMode::kDeath) {
            if (next_death_ == deaths_.size()) ByteReader::malformed();
            return deaths_[next_death_++];
        }
        const uint64_t link = links_.varint();
        last_link_ = mode == LinkMode::kRowsBack ? rows_.size() - link : last_link_ + unzigzag(link);
        if (last_link_ >= rows_.size() || !begins_block(rows_[last_link_].kind)) ByteReader::malformed();
        return rows_[last_link_].block;
    }

    const ChunkSummary& summary_;
    size_t site_count_;
    size_t stack_count_;
    std::string tags_;
    ColumnReader times_, ticks_, threads_, sites_, sizes_, addresses_, links_, extras_;
    std::vector<Block> deaths_;
    size_t next_death_ = 0;
    size_t last_link_ = 0;
    SizePrediction size_prediction_;
    AddressPrediction address_prediction_;
    std::vector<Row> rows_;
};

}  // namespace

std::string encode_chunk_summary(const ChunkSummary& summary, const ChunkDetail& detail) {
    ByteWriter out;
    out.put(summary);
    summary.deaths_offset.write(out);
    out.put(detail);
    return out.take();
}

ChunkSummary decode_chunk_summary(std::string_view bytes, ChunkDetail* detail) {
    ByteReader in(bytes);
    auto summary = in.read<ChunkSummary>();
    summary.deaths_offset = SectionOffset<SectionKind::kChunk>::read(in);
    if (detail != nullptr) in.get(*detail);
    if (summary.rows == 0 || summary.rows > kMaxChunkRows || summary.events > summary.rows ||
        summary.deaths > summary.rows || summary.last_time < summary.first_time) {
        ByteReader::malformed();
    }
    return summary;
}

std::vector<Row> read_rows(ChunkReader reader, const ChunkSummary& summary, size_t sites, size_t stacks) {
    return RowDecoder(reader, summary, sites, stacks).decode();
}

std::vector<Block> read_deaths(ChunkReader reader, const ChunkSummary& summary, size_t sites) {
    reader.seek(summary.deaths_offset);
    return read_block_columns(reader, summary.deaths, {sites, summary.first_step});
}

std::vector<Ticks> read_times(ChunkReader reader, const ChunkSummary& summary) {
    reader.read_part();
    ColumnReader runs(reader.read_part());
    ColumnReader ticks(reader.read_part());
    std::vector<Ticks> times;
    times.reserve(summary.rows);
    Ticks time = summary.first_time;
    for (; !runs.done(); time += ticks.varint()) {
        const uint64_t rows = runs.varint();
        if (rows > summary.rows - times.size()) ByteReader::malformed();
        times.insert(times.end(), rows, time);
    }
    times.resize(summary.rows, time);
    return times;
}

}  // namespace memreel::store
