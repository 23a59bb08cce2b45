#include "store/sections/chunk/chunk_encoder.hpp"

namespace memreel::store {

void EncodedChunk::write(SectionFile& file) {
    SectionWriter<SectionKind::kChunk> out(file);
    for (const PackedPart& column : columns) out.write_part(column);
    summary.deaths_offset = out.offset();
    for (const PackedPart& column : deaths) out.write_part(column);
    out.close(encode_chunk_summary(summary, detail));
}

void ChunkEncoder::reserve(size_t rows) {
    for (Column* column :
         {&tags_, &times_, &ticks_, &threads_, &sites_, &sizes_, &addresses_, &links_, &extras_}) {
        const std::string bytes = std::exchange(*column, Column(rows)).take();
        for (const char byte : bytes) column->put_byte(static_cast<uint8_t>(byte));
    }
    deaths_ = BlockColumns(rows);
}

EncodedChunk ChunkEncoder::take() {
    EncodedChunk chunk{.summary = {.first_step = first_step_,
                                   .rows = rows_,
                                   .first_time = first_time_,
                                   .last_time = time_,
                                   .deaths = deaths_.count(),
                                   .oldest_death = std::min(oldest_death_, first_step_)},
                       .detail = {.regions = regions_.take()}};
    for (Column* column :
         {&tags_, &times_, &ticks_, &threads_, &sites_, &sizes_, &addresses_, &links_, &extras_}) {
        chunk.columns.push_back(pack_part(column->take()));
    }
    for (const std::string& column : deaths_.take()) chunk.deaths.push_back(pack_part(column));
    first_step_ += rows_;
    first_time_ = time_;
    thread_ = ThreadId::kUnknown;
    rows_ = time_row_ = thread_row_ = last_link_ = 0;
    oldest_death_ = UINT64_MAX;
    size_prediction_ = {};
    address_prediction_ = {};
    return chunk;
}

EncodedChunk encode_chunk(Step first_step, std::span<const Row> rows) {
    ChunkEncoder encoder;
    encoder.start_at(first_step);
    encoder.reserve(rows.size());
    for (const Row& row : rows) {
        const Block& block = row.block;
        encoder.stamp(row.time, row.thread);
        if (begins_block(row.kind)) {
            encoder.begin(row.kind, block.address, block.size, block.site, block.placed - block.birth);
        } else if (ends_block(row.kind)) {
            encoder.end(row.kind, block, block.site, row.stack);
        } else {
            encoder.note();
        }
    }
    return encoder.take();
}

}  // namespace memreel::store
