#include "store/sections/block_list.hpp"
#include "store/sections/chunk/chunk.hpp"
#include "store/sections/chunk/row_recipes.hpp"
#include "store/sections/chunk/stamps.hpp"

namespace memreel::store {
namespace {

// Turns recipes into rows. It checks every id and number, since a damaged or foreign file may have valid
// checksums.
class RecipeFollower {
public:
    RecipeFollower(const ChunkSummary& summary, size_t sites, size_t stacks, const Turns& turns,
                   ColumnSetReader& in)
        : summary_(summary),
          site_count_(sites),
          stack_count_(stacks),
          turns_(turns),
          in_(in),
          recipes_(row_recipes(summary.rows)),
          model_(read_scheme(in), turns.lane_rows, summary.rows),
          ages_(in, RowGrammar::kAges) {
        thread_local Scratch<uint32_t> buffer;
        begun_rows_ = buffer.room_for(summary.rows + 1);
        std::fill_n(begun_rows_, summary.rows + 1, kNoRow);
    }

    std::vector<Row> follow(RowTimes times, const Block* deaths) {
        recipes::read<RowGrammar>(in_, recipes_);
        count_recipes();
        std::vector<Row> rows;
        rows.reserve(summary_.rows);
        uint32_t position = 0;
        for (const Turn& turn : turns_.turns) {
            while (position < turn.end) {
                // Growing by little at a time has the rows cleared just before they are filled in.
                if (position == rows.size()) rows.resize(std::min<size_t>(position + 128, summary_.rows));
                const uint32_t end = std::min(turn.end, static_cast<uint32_t>(rows.size()));
                follow_turn(turn, rows.data(), std::exchange(position, end), end, times, deaths);
            }
        }
        in_.finish();
        return rows;
    }

private:
    static constexpr uint32_t kNoRow = UINT32_MAX;

    [[gnu::flatten]] void follow_turn(const Turn& turn, Row* rows, uint32_t position, uint32_t end,
                                      RowTimes& all_times, const Block* deaths) {
        Lane lane = model_.lane(turn.lane);
        RowTimes times = all_times;
        const ThreadId thread = turn.thread;
        for (Row* row = rows + position; position < end; ++position, ++row) {
            const RowRecipe& recipe = recipes_[++lane.recipe];
            const auto kind = row->kind = static_cast<RowKind>(recipe.form / RowGrammar::kModes);
            Block& block = row->block;
            prefetch_ahead(row + 128);
            row->time = times.of(position);
            row->thread = thread;
            if (begins_block(kind)) {
                begin(lane, recipe, block);
                block.birth = block.placed = summary_.first_step + position;
                if (ages_.has_age(position))
                    block.birth = ages_.birth(block.placed, position == 0 ? 0 : row[-1].block.birth);
                begun_rows_[++lane.begun] = position;
            } else if (kind != RowKind::kNote) {
                if (recipe.site >= stack_count_) ByteReader::malformed();
                const auto mode = static_cast<LinkMode>(recipe.form % RowGrammar::kModes);
                const Block& ended = mode == LinkMode::kDeath
                                         ? deaths[lane.death++]
                                         : rows[linked_row(lane, mode, recipe.values[0])].block;
                prefetch_ahead(deaths + lane.death);
                block = ended;
                row->stack = static_cast<StackId>(recipe.site);
                model_.free(lane, ended.address, ended.size);
            }
        }
        all_times = times;
        model_.lane(turn.lane) = lane;
    }

    static ClassScheme read_scheme(ColumnSetReader& in) {
        const uint32_t scheme = in.get(RowGrammar::kScheme);
        if (scheme >= kClassSchemes) ByteReader::malformed();
        return static_cast<ClassScheme>(scheme);
    }

    // Finds where each lane's deaths begin, and checks the summary's figures.
    void count_recipes() {
        // One sum counts both: the deaths in its low half, and the events in its high half.
        static constexpr auto kCounts = [] {
            std::array<uint64_t, RowGrammar::kForms.size()> counts{};
            for (size_t form = 0; form < counts.size(); ++form) {
                const auto kind = static_cast<RowKind>(form / RowGrammar::kModes);
                if (ends_block(kind) && form == RowGrammar::form_of(kind, LinkMode::kDeath)) counts[form] = 1;
                if (completes_event(kind)) counts[form] += uint64_t{1} << 32;
            }
            return counts;
        }();
        uint64_t sum = 0;
        for (size_t index = 0; index < turns_.lane_rows.size(); ++index) {
            Lane& lane = model_.lane(index);
            lane.death = static_cast<uint32_t>(sum);
            for (const RowRecipe& recipe : recipes_.subspan(lane.recipe + 1, turns_.lane_rows[index]))
                sum += kCounts[recipe.form];
        }
        if (sum != (summary_.events << 32) + summary_.deaths) ByteReader::malformed();
    }

    void begin(Lane& lane, const RowRecipe& recipe, Block& block) {
        if (recipe.site >= site_count_) ByteReader::malformed();
        const uint64_t size = in_.widen(recipe.values[0]);
        ClassState& like = model_.class_of(lane, size);
        const auto mode = static_cast<AddressMode>(recipe.form % RowGrammar::kModes);
        if (mode == AddressMode::kExpected) {
            block.address = model_.take_expected(like);
        } else {
            block.address = other_address(lane, like, mode, in_.widen(recipe.values[1]));
            model_.take_other(lane, like, block.address, size);
        }
        block.size = size;
        block.site = static_cast<SiteId>(recipe.site);
    }

    uint64_t other_address(const Lane& lane, ClassState& like, AddressMode mode, uint64_t value) const {
        if (mode == AddressMode::kCarved) return lane.carved;
        if (mode == AddressMode::kStride) return like.last + like.stride;
        if (mode <= AddressMode::kFreedNear) {
            const uint64_t number =
                mode == AddressMode::kFreedBack ? lane.freed - value : like.reused + unzigzag(value);
            if (number > summary_.rows) ByteReader::malformed();
            like.reused = static_cast<uint32_t>(number);
            return model_.freed_address(number);
        }
        if (mode == AddressMode::kBytesFromClass) return like.last + unzigzag(value);
        return (mode == AddressMode::kFromCarved ? lane.carved : like.last) + from_units(value);
    }

    uint32_t linked_row(Lane& lane, LinkMode mode, uint32_t value) const {
        if (mode == LinkMode::kLatest || mode == LinkMode::kBack) {
            lane.link = lane.begun - value;
        } else if (mode == LinkMode::kFromLink) {
            lane.link += static_cast<uint32_t>(unzigzag(value));
        } else {
            if (mode > LinkMode::kFromLink) ByteReader::malformed();
            lane.link += mode == LinkMode::kAfterLink ? 1 : UINT32_MAX;
        }
        if (lane.link > summary_.rows || begun_rows_[lane.link] == kNoRow) ByteReader::malformed();
        return begun_rows_[lane.link];
    }

    const ChunkSummary summary_;
    size_t site_count_;
    size_t stack_count_;
    const Turns& turns_;
    ColumnSetReader& in_;
    recipes::Span<RowGrammar> recipes_;
    AllocatorModel model_;
    AgeReader ages_;
    uint32_t* begun_rows_;  // the position of the row that began each numbered block
};

}  // namespace

std::vector<Row> decode_rows(ChunkParts parts, const ChunkSummary& summary, size_t sites, size_t stacks) {
    // An op, a run, a site, two values, an age and its position, three wide numbers, and the scheme.
    constexpr size_t kMostValuesPerRow = 14;
    thread_local Scratch<Block> death_buffer;
    thread_local Turns turns;
    thread_local ColumnSetReader in;
    const RowTimes times =
        RowTimes::decode(std::move(parts.times), summary.rows, summary.first_time, summary.last_time);
    decode_turns(std::move(parts.threads), summary.rows, turns);
    in.unpack(std::move(parts.rows), RowGrammar::kColumns, summary.rows * kMostValuesPerRow);
    Block* deaths = death_buffer.room_for(summary.deaths);
    decode_block_list(std::move(parts.deaths), {sites, summary.first_step}, {deaths, summary.deaths});
    return RecipeFollower(summary, sites, stacks, turns, in).follow(times, deaths);
}

std::vector<Row> read_rows(ChunkReader reader, const ChunkSummary& summary, size_t sites, size_t stacks) {
    ChunkParts parts{reader.read_part(), reader.read_part(), reader.read_part()};
    reader.seek(summary.deaths_offset);
    parts.deaths = reader.read_part();
    return decode_rows(std::move(parts), summary, sites, stacks);
}

std::vector<Block> read_deaths(ChunkReader reader, const ChunkSummary& summary, size_t sites) {
    reader.seek(summary.deaths_offset);
    std::vector<Block> deaths(summary.deaths);
    decode_block_list(reader.read_part(), {sites, summary.first_step}, deaths);
    return deaths;
}

std::vector<Ticks> read_times(ChunkReader reader, const ChunkSummary& summary) {
    std::vector<Ticks> times(summary.rows);
    RowTimes stored =
        RowTimes::decode(reader.read_part(), summary.rows, summary.first_time, summary.last_time);
    for (size_t position = 0; position < times.size(); ++position) times[position] = stored.of(position);
    return times;
}

}  // namespace memreel::store
