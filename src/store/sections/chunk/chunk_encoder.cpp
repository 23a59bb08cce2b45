#include "store/sections/chunk/chunk_encoder.hpp"

#include "store/sections/block_list.hpp"
#include "store/sections/chunk/region_tracker.hpp"
#include "store/sections/chunk/row_recipes.hpp"
#include "store/sections/chunk/stamps.hpp"

namespace memreel::store {
namespace {

static_assert(kMaxChunkRows <= kMaxRecipes);

// Turns rows into recipes. Where several modes would do, the choice is this class's and not the format's.
class RowEncoder {
public:
    RowEncoder(Step first_step, std::span<const Row> rows, const Turns& turns, ColumnSetWriter& out)
        : first_step_(first_step),
          rows_(rows),
          turns_(turns),
          scheme_(fittest_scheme(rows)),
          model_(scheme_, turns.lane_rows, rows.size()),
          out_(out),
          ages_(out, RowGrammar::kAges) {
        thread_local Scratch<uint32_t> number_buffer;
        thread_local Scratch<Block> death_buffer;
        begun_numbers_ = number_buffer.room_for(rows.size());
        deaths_ = death_buffer.room_for(rows.size());
    }

    void encode(EncodedChunk& chunk) {
        const auto all = row_recipes(rows_.size());
        for (size_t lane = 0; lane < turns_.lane_rows.size(); ++lane)
            model_.lane(lane).death = model_.lane(lane).recipe;
        uint32_t position = 0;
        for (const Turn& turn : turns_.turns)
            encode_turn(turn, std::exchange(position, turn.end), all.data());
        out_.put(RowGrammar::kScheme, static_cast<uint32_t>(scheme_));
        recipes::write<RowGrammar>(all, out_);
        chunk.columns.push_back(out_.pack({recipes::kOps, recipes::kPlainOps, RowGrammar::kSizes}));
        encode_deaths(chunk);
        chunk.detail.regions = regions_.take();
    }

private:
    [[gnu::flatten]] void encode_turn(const Turn& turn, uint32_t position, RowRecipe* all) {
        Lane lane = model_.lane(turn.lane);
        const Row* row = &rows_[position];
        for (const uint32_t last = turn.end; position < last; ++position, ++row) {
            prefetch_ahead(row);
            RowRecipe& recipe = all[++lane.recipe];
            if (begins_block(row->kind)) {
                recipe = begin(lane, *row, position);
            } else if (ends_block(row->kind)) {
                recipe = end(lane, *row);
            } else {
                recipe = {RowGrammar::form_of(row->kind, 0)};
            }
        }
        model_.lane(turn.lane) = lane;
    }

    RowRecipe begin(Lane& lane, const Row& row, uint32_t position) {
        const Block& block = row.block;
        ClassState& like = model_.class_of(lane, block.size);
        RowRecipe recipe{RowGrammar::form_of(row.kind, AddressMode::kExpected),
                         static_cast<uint32_t>(block.site),
                         {out_.narrow(block.size), 0}};
        if (block.address == model_.expected(like)) {
            model_.take_expected(like);
        } else {
            const auto [mode, value] = other_address(lane, like, block.address);
            recipe.form = RowGrammar::form_of(row.kind, mode);
            recipe.values[1] = out_.narrow(value);
            model_.take_other(lane, like, block.address, block.size);
        }
        if (block.birth != block.placed)
            ages_.add(position, block, position == 0 ? 0 : previous_birth(position));
        begun_numbers_[position] = ++lane.begun;
        regions_.touch(block.address, block.size);
        return recipe;
    }

    Step previous_birth(size_t position) const {
        const Row& row = rows_[position - 1];
        return row.kind == RowKind::kNote ? 0 : row.block.birth;
    }

    std::pair<AddressMode, uint64_t> other_address(const Lane& lane, ClassState& like, uint64_t address) {
        if (address == lane.carved && scheme_ == ClassScheme::kGlibc) return {AddressMode::kCarved, 0};
        if (address == like.last + like.stride) return {AddressMode::kStride, 0};
        if (const uint32_t number = last_freed(address); model_.freed_address(number) == address) {
            const uint64_t back = uint64_t{lane.freed} - number;
            const uint64_t near = zigzag(uint64_t{number} - std::exchange(like.reused, number));
            return {near < back ? AddressMode::kFreedNear : AddressMode::kFreedBack, std::min(near, back)};
        }
        const uint64_t from_class = address - like.last;
        const uint64_t from_carved = address - lane.carved;
        if (from_carved % kAddressUnit == 0 && zigzag(from_carved) <= zigzag(from_class))
            return {AddressMode::kFromCarved, to_units(from_carved)};
        if (from_class % kAddressUnit == 0) return {AddressMode::kFromClass, to_units(from_class)};
        return {AddressMode::kBytesFromClass, zigzag(from_class)};
    }

    RowRecipe end(Lane& lane, const Row& row) {
        const Block& block = row.block;
        model_.free(lane, block.address, block.size);
        last_freed(block.address) = static_cast<uint16_t>(lane.freed);
        RowRecipe recipe{RowGrammar::form_of(row.kind, LinkMode::kDeath), static_cast<uint32_t>(row.stack)};
        if (block.placed < first_step_) {
            deaths_[lane.death++] = block;
            oldest_death_ = std::min(oldest_death_, block.placed);
            regions_.touch(block.address, block.size);
            return recipe;
        }
        const uint32_t number = begun_numbers_[block.placed - first_step_];
        const uint32_t back = lane.begun - number;
        const uint32_t from_link = recipes::zigzag32(number - std::exchange(lane.link, number));
        const LinkMode mode = back == 0           ? LinkMode::kLatest
                              : from_link == 2    ? LinkMode::kAfterLink
                              : from_link == 1    ? LinkMode::kBeforeLink
                              : back <= from_link ? LinkMode::kBack
                                                  : LinkMode::kFromLink;
        recipe.form = RowGrammar::form_of(row.kind, mode);
        recipe.values[0] = mode >= LinkMode::kBack ? std::min(back, from_link) : 0;
        return recipe;
    }

    // The number of the block that was freed last at this address, unless another has taken its entry.
    uint16_t& last_freed(uint64_t address) {
        return freed_by_address_[address * 0x9e3779b97f4a7c15 >> (64 - kFreedBits)];
    }

    void encode_deaths(EncodedChunk& chunk) {
        Block* end = deaths_ + model_.lane(0).death;
        for (size_t lane = 1, first = 0; lane < turns_.lane_rows.size(); ++lane) {
            first += turns_.lane_rows[lane - 1];
            const size_t count = model_.lane(lane).death - first;
            std::memmove(std::exchange(end, end + count), deaths_ + first, count * sizeof(Block));
        }
        chunk.summary.deaths = static_cast<uint64_t>(end - deaths_);
        chunk.summary.oldest_death = oldest_death_;
        chunk.deaths.push_back(encode_block_list({deaths_, end}));
    }

    static constexpr int kFreedBits = 14;

    Step first_step_;
    std::span<const Row> rows_;
    const Turns& turns_;
    ClassScheme scheme_;
    AllocatorModel model_;
    ColumnSetWriter& out_;
    AgeWriter ages_;
    uint32_t* begun_numbers_;  // for each row that begins a block
    Block* deaths_;            // lane by lane, each with room for all its rows
    Step oldest_death_ = first_step_;
    std::array<uint16_t, 1 << kFreedBits> freed_by_address_{};
    RegionTracker regions_;
};

}  // namespace

void EncodedChunk::write(SectionFile& file) {
    SectionWriter<SectionKind::kChunk> out(file);
    for (const PackedPart& part : columns) out.write_part(part);
    summary.deaths_offset = out.offset();
    for (const PackedPart& part : deaths) out.write_part(part);
    out.close(encode_chunk_summary(summary, detail));
}

EncodedChunk encode_chunk(Step first_step, std::span<const Row> rows) {
    thread_local Turns turns;
    thread_local ColumnSetWriter out;
    EncodedStamps stamps = encode_stamps(rows, turns);
    EncodedChunk chunk{.summary = {.first_step = first_step,
                                   .rows = rows.size(),
                                   .first_time = rows.front().time,
                                   .last_time = rows.back().time}};
    chunk.columns.push_back(std::move(stamps.times));
    chunk.columns.push_back(std::move(stamps.threads));
    out.start(RowGrammar::kColumns, rows.size());
    RowEncoder(first_step, rows, turns, out).encode(chunk);
    return chunk;
}

}  // namespace memreel::store
