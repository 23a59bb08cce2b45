#include "store/sections/chunk/row_recipes.hpp"

namespace memreel::store {

AllocatorModel::AllocatorModel(ClassScheme scheme, std::span<const uint32_t> lane_rows, size_t rows)
    : classes_(scheme),
      cache_limit_(scheme == ClassScheme::kGlibc ? 7 : 0),
      lanes_(lane_rows.size()),
      class_states_(lane_rows.size() * SizeClasses::kCount) {
    thread_local Scratch<uint64_t> address_buffer;
    thread_local Scratch<uint32_t> below_buffer;
    addresses_ = address_buffer.room_for(rows + 1);
    below_ = below_buffer.room_for(rows + 1);
    std::fill_n(addresses_, rows + 1, 0);
    below_[0] = 0;
    uint32_t before = 0;
    for (size_t index = 0; index < lanes_.size(); before += lane_rows[index++]) {
        Lane& lane = lanes_[index];
        lane.recipe = lane.begun = lane.freed = lane.link = before;
        lane.classes = &class_states_[index * SizeClasses::kCount];
    }
}

recipes::Span<RowGrammar> row_recipes(size_t rows) {
    thread_local Scratch<RowRecipe> buffer;
    return {buffer.room_for(rows + 1), rows + 1};
}

}  // namespace memreel::store
