#include "fuzz/targets.hpp"
#include "store/imitated_rows.hpp"
#include "store/sections/coding/column_set.hpp"

// A mutation of a chunk's bits seldom gets past its Huffman codes. So an input here is some of a summary and
// then the plain numbers of each column, which are packed for the decoder. Rows that it accepts must survive
// being encoded and decoded again.

namespace memreel::fuzz {
namespace {

struct ChunkPart {
    std::string store::ChunkParts::*bytes;
    size_t columns;
};

constexpr std::array<ChunkPart, 4> kChunkParts = {{{&store::ChunkParts::times, 3},
                                                   {&store::ChunkParts::threads, 3},
                                                   {&store::ChunkParts::rows, 17},
                                                   {&store::ChunkParts::deaths, 17}}};

std::string chunk_as_numbers(const test::LooseChunk& chunk) {
    const store::ChunkSummary& summary = chunk.summary;
    store::ByteWriter out;
    out.put(summary.first_step, summary.rows, summary.events, summary.deaths,
            summary.last_time - summary.first_time);
    for (const auto [bytes, columns] : kChunkParts) {
        store::ColumnSetReader in;
        in.unpack(chunk.parts.*bytes, columns, SIZE_MAX);
        for (size_t column = 0; column < columns; ++column) {
            out.put(in.remaining(column));
            while (in.remaining(column) != 0) out.put(in.get_wide(column));
        }
    }
    return out.take();
}

}  // namespace

void read_chunk(std::string_view input) {
    store::ByteReader in(input);
    test::LooseChunk chunk;
    store::ChunkSummary& summary = chunk.summary;
    in.get(summary.first_step, summary.rows, summary.events, summary.deaths, summary.last_time);
    // The steps of a real trace count its rows, and so cannot wrap.
    summary.first_step %= uint64_t{1} << 63;
    summary = store::decode_chunk_summary(store::encode_chunk_summary(summary, {}));
    for (const auto [bytes, columns] : kChunkParts) {
        store::ColumnSetWriter out;
        out.start(columns, in.remaining());
        for (size_t column = 0; column < columns; ++column) {
            for (const uint64_t value : in.read<std::vector<uint64_t>>()) out.put_wide(column, value);
        }
        chunk.parts.*bytes = out.pack({0}).stored;
    }
    const std::vector<Row> rows = chunk.decode();
    try {
        require(test::LooseChunk::encode(summary.first_step, rows).decode() == rows,
                "rows are read back equal");
    } catch (const Error& error) {
        require(false, std::string("an encoded chunk is sound: ") + error.what());
    }
}

Seeds chunk_seeds() {
    constexpr size_t kRows = 60;
    Seeds seeds;
    for (const size_t threads : {1, 3}) {
        const std::vector<Row> rows =
            test::imitated_rows({.rows = 2 * kRows, .threads = threads, .percent_surprises = 20});
        seeds.push_back(chunk_as_numbers(test::LooseChunk::encode(kRows, std::span(rows).subspan(kRows))));
    }
    return seeds;
}

}  // namespace memreel::fuzz
