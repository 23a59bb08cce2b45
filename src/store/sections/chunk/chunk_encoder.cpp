#include "store/sections/chunk/chunk_encoder.hpp"

namespace memreel::store {

void EncodedChunk::write(SectionFile& file) {
    SectionWriter<SectionKind::kChunk> out(file);
    for (const std::string& column : columns) out.write_part(column);
    summary.deaths_offset = out.offset();
    for (const std::string& column : deaths) out.write_part(column);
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
                       .detail = {.regions = regions_.take()},
                       .columns = {tags_.take(), times_.take(), ticks_.take(), threads_.take(), sites_.take(),
                                   sizes_.take(), addresses_.take(), links_.take(), extras_.take()},
                       .deaths = deaths_.take()};
    first_step_ += rows_;
    first_time_ = time_;
    thread_ = ThreadId::kUnknown;
    rows_ = time_row_ = thread_row_ = last_link_ = 0;
    oldest_death_ = UINT64_MAX;
    size_prediction_ = {};
    address_prediction_ = {};
    return chunk;
}

}  // namespace memreel::store
