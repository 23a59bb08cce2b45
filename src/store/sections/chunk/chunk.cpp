#include "store/sections/chunk/chunk.hpp"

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

}  // namespace memreel::store
