#include "store/sections/residency.hpp"

#include "store/sections/column.hpp"

// Each area is stored as its kind, name, bytes and count. Its runs of resident pages follow, each as its
// length and its distance from the run before, in units of kMinPageSize. A length of 0 ends the area. A part
// may end between any two runs.

namespace memreel::store {

void write_residency(SectionFile& file, const ResidencySummary& summary, std::span<const ResidentArea> areas,
                     const std::optional<PageStates>& states) {
    SectionWriter<SectionKind::kResidency> section(file);
    ByteWriter out;
    const auto make_room = [&] {
        if (out.size() >= kDefaultPartBytes) section.write_part(out.take());
    };
    for (const ResidentArea& area : areas) {
        out.put(area.kind, area.name, area.bytes, area.count);
        uint64_t end = 0;
        for (const Range& run : area.runs) {
            make_room();
            out.put(run.size() / kMinPageSize, (run.begin - std::exchange(end, run.end)) / kMinPageSize);
        }
        out.put(0U);
        make_room();
    }
    section.write_part(out.take());
    section.close(states ? to_bytes(summary, *states) : to_bytes(summary));
}

std::optional<PageStates> read_page_states(std::string_view summary) {
    ByteReader in(summary);
    in.read<ResidencySummary>();
    return in.done() ? std::nullopt : std::optional(in.read<PageStates>());
}

std::vector<ResidentArea> read_residency(SectionReader<SectionKind::kResidency> reader) {
    constexpr uint64_t kMaxPages = uint64_t{1} << 45;
    std::vector<ResidentArea> areas;
    bool in_area = false;
    uint64_t page = 0;
    while (!reader.done()) {
        for (ColumnReader in(reader.read_part()); !in.done();) {
            if (!std::exchange(in_area, true)) {
                ResidentArea& area = areas.emplace_back();
                in.get(area.kind, area.name, area.bytes, area.count);
                if (area.kind > AreaKind::kRecorder) ByteReader::malformed();
                page = 0;
            } else if (const uint64_t length = in.varint(); length == 0) {
                in_area = false;
            } else {
                const uint64_t distance = in.varint();
                if (std::max({length, distance, page}) > kMaxPages) ByteReader::malformed();
                page += distance + length;
                areas.back().runs.push_back({(page - length) * kMinPageSize, page * kMinPageSize});
            }
        }
    }
    return areas;
}

}  // namespace memreel::store
