#include "store/sections/block_list.hpp"

#include "store/sections/coding/addresses.hpp"
#include "store/sections/coding/ages.hpp"
#include "store/sections/coding/recipes.hpp"

// A block's recipe has its site and three values: its size, its address and its `placed`. The form says from
// where those two are measured. Near and far distances mean the same, but have different columns: a list
// often jumps to some object and then steps through its parts, and the ops learn that rhythm.

namespace memreel::store {
namespace {

// kFromSite measures from the last block of the same site, and kFromEarlier from one of the last few.
enum class ListedPlace : uint8_t { kNear, kFar, kFromSite };
enum class ListedAddress : uint8_t {
    kNear,
    kFar,
    kFromSite,
    kFromEarlier,
    kInBytes,
    kJustAfter,
    kJustBefore
};

struct BlockGrammar {
    static constexpr size_t kValues = 3;
    static constexpr uint32_t kPlaceModes = 3;
    static constexpr uint32_t kAddressModes = 7;
    static constexpr uint8_t kSizes = recipes::kFirstValueColumn;
    static constexpr uint8_t kAddresses = kSizes + 1;
    static constexpr uint8_t kPlaces = kAddresses + 5;
    static constexpr uint8_t kAges = kPlaces + kPlaceModes;
    static constexpr size_t kColumns = kAges + kAgeColumns;

    static constexpr auto kForms = [] {
        std::array<std::array<uint8_t, kValues>, size_t{kAddressModes} * kPlaceModes> forms{};
        for (size_t form = 0; form < forms.size(); ++form) {
            const size_t address = kAddresses + form / kPlaceModes;
            forms[form] = {kSizes, address < kPlaces ? static_cast<uint8_t>(address) : recipes::kUnused,
                           static_cast<uint8_t>(kPlaces + form % kPlaceModes)};
        }
        return forms;
    }();
};

using BlockRecipe = Recipe<BlockGrammar::kValues>;

recipes::Span<BlockGrammar> block_recipes(size_t blocks) {
    thread_local Scratch<BlockRecipe> buffer;
    return {buffer.room_for(blocks + 1), blocks + 1};
}

struct SiteAnchor {
    uint64_t address = 0;
    Step placed = 0;
};
using SiteAnchors = std::array<SiteAnchor, 256>;

constexpr uint64_t kLeastFar = 512;

// Returns kNear, kFar or kFromSite, as a number, and the distance that goes with it.
std::pair<uint32_t, uint64_t> shorter_distance(uint64_t from_previous, uint64_t from_site) {
    const bool is_far = from_previous >= kLeastFar;
    const bool by_site = is_far & (from_site < from_previous / 64);
    return {static_cast<uint32_t>(is_far) + static_cast<uint32_t>(by_site),
            by_site ? from_site : from_previous};
}

// A value of kFromEarlier is a distance times this, plus the number of blocks in between.
constexpr size_t kEarlierBlocks = 32;

// Chooses the mode and the value of each address in turn.
class AddressChooser {
public:
    explicit AddressChooser(std::span<const Block> blocks) : blocks_(blocks) {}

    std::pair<uint32_t, uint64_t> choose(size_t position, const Block& previous, uint64_t of_site) {
        const Block& block = blocks_[position];
        uint16_t& in_region = last_in_region_[block.address / kRegionBytes % last_in_region_.size()];
        const size_t neighbour = std::exchange(in_region, static_cast<uint16_t>(position));
        const uint64_t distance = block.address - previous.address;
        if (distance == footprint(previous.size)) return {index_of(ListedAddress::kJustAfter), 0};
        if (distance + footprint(block.size) == 0) return {index_of(ListedAddress::kJustBefore), 0};
        if (distance % kAddressUnit != 0) return {index_of(ListedAddress::kInBytes), zigzag(distance)};
        const uint64_t units = to_units(distance);
        if (units < kLeastFar) return {index_of(ListedAddress::kNear), units};

        const size_t between = position - neighbour - 1;
        if (between < kEarlierBlocks) {
            const uint64_t from_neighbour = whole_units(block.address - blocks_[neighbour].address);
            if (from_neighbour < kLeastFar)
                return {index_of(ListedAddress::kFromEarlier), from_neighbour * kEarlierBlocks + between};
        }
        return shorter_distance(units, whole_units(block.address - of_site));
    }

private:
    static constexpr uint64_t kRegionBytes = 4096;

    static uint64_t whole_units(uint64_t distance) {
        return distance % kAddressUnit == 0 ? to_units(distance) : UINT64_MAX;
    }

    std::span<const Block> blocks_;
    std::array<uint16_t, 1024> last_in_region_{};
};

}  // namespace

PackedPart encode_block_list(std::span<const Block> blocks) {
    if (blocks.empty()) return {};
    thread_local ColumnSetWriter columns;
    ColumnSetWriter& out = columns;
    out.start(BlockGrammar::kColumns, blocks.size());
    const auto all = block_recipes(blocks.size());
    AgeWriter ages(out, BlockGrammar::kAges);
    SiteAnchors anchors;
    AddressChooser addresses(blocks);
    const Block none;
    for (size_t i = 0; i < blocks.size(); ++i) {
        const Block& block = blocks[i];
        prefetch_ahead(&block);
        const Block& previous = i == 0 ? none : blocks[i - 1];
        SiteAnchor& anchor = anchors[index_of(block.site) % anchors.size()];
        const auto [address_mode, address] = addresses.choose(i, previous, anchor.address);
        const auto [place_mode, placed] =
            shorter_distance(zigzag(block.placed - previous.placed), zigzag(block.placed - anchor.placed));
        all[i + 1] = {address_mode * BlockGrammar::kPlaceModes + place_mode,
                      static_cast<uint32_t>(block.site),
                      {out.narrow(block.size), out.narrow(address), out.narrow(placed)}};
        if (block.birth != block.placed) ages.add(i, block, previous.birth);
        anchor = {block.address, block.placed};
    }
    recipes::write<BlockGrammar>(all, out);
    return out.pack({recipes::kOps, recipes::kPlainOps, BlockGrammar::kSizes});
}

void decode_block_list(std::string part, BlockBounds bounds, std::span<Block> blocks) {
    // An op, a run, a site, three values, an age and its position, and four wide numbers.
    constexpr size_t kMostValuesPerBlock = 16;
    const size_t count = blocks.size();
    thread_local ColumnSetReader columns;
    ColumnSetReader& in = columns;
    in.unpack(std::move(part), BlockGrammar::kColumns, count * kMostValuesPerBlock);
    const auto all = block_recipes(count);
    recipes::read<BlockGrammar>(in, all);

    AgeReader ages(in, BlockGrammar::kAges);
    SiteAnchors anchors;
    uint64_t address = 0;
    uint64_t previous_size = 0;
    Step placed = 0;
    Step birth = 0;
    for (size_t i = 0; i < count; ++i) {
        const BlockRecipe& recipe = all[i + 1];
        SiteAnchor& anchor = anchors[recipe.site % anchors.size()];
        const uint64_t size = in.widen(recipe.values[0]);
        const uint64_t value = in.widen(recipe.values[1]);
        const auto address_mode = static_cast<ListedAddress>(recipe.form / BlockGrammar::kPlaceModes);
        const auto place_mode = static_cast<ListedPlace>(recipe.form % BlockGrammar::kPlaceModes);
        if (address_mode <= ListedAddress::kFromSite) {
            address =
                (address_mode == ListedAddress::kFromSite ? anchor.address : address) + from_units(value);
        } else if (address_mode >= ListedAddress::kJustAfter) {
            address +=
                address_mode == ListedAddress::kJustAfter ? footprint(previous_size) : 0 - footprint(size);
        } else if (address_mode == ListedAddress::kFromEarlier) {
            if (value % kEarlierBlocks >= i) ByteReader::malformed();
            address = blocks[i - 1 - value % kEarlierBlocks].address + from_units(value / kEarlierBlocks);
        } else {
            address += unzigzag(value);
        }
        placed = (place_mode == ListedPlace::kFromSite ? anchor.placed : placed) +
                 unzigzag(in.widen(recipe.values[2]));
        birth = ages.has_age(i) ? ages.birth(placed, birth) : placed;
        if (recipe.site >= bounds.sites || placed >= bounds.placed) ByteReader::malformed();
        previous_size = size;
        anchor = {address, placed};
        prefetch_ahead(&blocks[i]);
        blocks[i] = {address, size, placed, birth, static_cast<SiteId>(recipe.site)};
    }
    in.finish();
}

}  // namespace memreel::store
