#include "store/sections/v1/decoder.hpp"

#include <array>
#include <bit>

#include "store/sections/column.hpp"

namespace memreel::store::v1 {
namespace {

uint64_t read_distance(ByteReader& in) {
    const uint64_t value = in.varint();
    if (value % 2 == 0) return unzigzag(value >> 1) << 4;
    return value == 1 ? unzigzag(in.varint()) : unzigzag(value >> 1) << 2;
}

class SizePrediction {
public:
    uint64_t decode(SiteId site, uint64_t code) {
        uint64_t& last = last_[index_of(site) % last_.size()];
        if (code != 0) last = code == last ? 0 : code;
        return last;
    }

private:
    std::array<uint64_t, 1024> last_{};
};

class AddressPrediction {
public:
    void freed(uint64_t address, uint64_t size) {
        SizeClass& sizes = class_of(size);
        sizes.freed[++sizes.top % kDepth] = address;
    }

    uint64_t decode(int mode, uint64_t size, ByteReader& in) {
        SizeClass& sizes = class_of(size);
        if (mode == 0) return sizes.freed[sizes.top-- % kDepth];
        sizes.last = previous_ = (mode == 1 ? sizes.last : previous_) + read_distance(in);
        return previous_;
    }

private:
    static constexpr size_t kDepth = 16;

    struct SizeClass {
        uint64_t top = 0;
        uint64_t last = 0;
        std::array<uint64_t, kDepth> freed{};
    };

    SizeClass& class_of(uint64_t size) {
        return classes_[size <= 1032 ? (std::max<uint64_t>(size, 24) + 23) / 16 : 55 + std::bit_width(size)];
    }

    std::array<SizeClass, 120> classes_{};
    uint64_t previous_ = 0;
};

std::vector<Block> read_block_columns(RawSectionReader& reader, size_t count, BlockBounds bounds) {
    ColumnReader placed(reader.read_part());
    ColumnReader addresses(reader.read_part());
    ColumnReader sites(reader.read_part());
    ColumnReader sizes(reader.read_part());
    ColumnReader ages(reader.read_part());
    if (count > placed.remaining()) ByteReader::malformed();

    std::vector<Block> blocks;
    blocks.reserve(count);
    SizePrediction size_prediction;
    Block block;
    for (size_t i = 0; i < count; ++i) {
        block.birth = block.placed += unzigzag(placed.varint());
        block.address += read_distance(addresses);
        block.site = sites.read<SiteId>();
        block.size = size_prediction.decode(block.site, sizes.varint());
        if (index_of(block.site) >= bounds.sites || block.placed >= bounds.placed) ByteReader::malformed();
        blocks.push_back(block);
    }
    for (size_t aged = 0; !ages.done();) {
        aged += ages.varint();
        const uint64_t age = ages.varint();
        if (aged >= count || age > blocks[aged].birth) ByteReader::malformed();
        blocks[aged].birth -= age;
    }
    return blocks;
}

// It checks every id and link, since a damaged or foreign file may have valid checksums.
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
        const int mode = (tag >> 3) & 3;
        const uint64_t extra = (tag & 32) != 0 ? extras_.varint() : 0;
        row.stack = StackId::kEmpty;
        if (begins_block(row.kind)) {
            row.block = begun(mode, extra);
        } else if (ends_block(row.kind) && extra < stack_count_) {
            row.block = ended(mode);
            row.stack = static_cast<StackId>(extra);
            address_prediction_.freed(row.block.address, row.block.size);
        } else if (row.kind == RowKind::kNote) {
            row.block = {};
        } else {
            ByteReader::malformed();
        }
    }

    Block begun(int mode, uint64_t age) {
        Block block{.placed = summary_.first_step + rows_.size(), .site = sites_.read<SiteId>()};
        if (index_of(block.site) >= site_count_ || age > block.placed) ByteReader::malformed();
        block.birth = block.placed - age;
        block.size = size_prediction_.decode(block.site, sizes_.varint());
        block.address = address_prediction_.decode(mode, block.size, addresses_);
        return block;
    }

    const Block& ended(int mode) {
        if (mode == 2) {
            if (next_death_ == deaths_.size()) ByteReader::malformed();
            return deaths_[next_death_++];
        }
        const uint64_t link = links_.varint();
        last_link_ = mode == 0 ? rows_.size() - link : last_link_ + unzigzag(link);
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

std::vector<Block> read_census_page(CensusReader reader, const CensusPage& page, BlockBounds bounds) {
    reader.seek(page.offset);
    return read_block_columns(reader, page.blocks, bounds);
}

}  // namespace memreel::store::v1
