#include <span>

#include "store/sections/coding/alphabet.hpp"
#include "store/sections/coding/bits.hpp"
#include "store/sections/coding/column_set.hpp"
#include "store/sections/coding/huffman.hpp"

namespace memreel::store {
namespace {

// The end of the strands is checked only this often. A value takes less than 6 bytes, so this much must be
// readable after them.
constexpr size_t kValuesPerCheck = 32;
constexpr size_t kStrandSlack = 6 * kValuesPerCheck + kBitSlack;

// Decodes the columns of one part in turn.
class ColumnDecoder {
public:
    ColumnDecoder(BitReader& tables, std::string_view strands) : tables_(tables), strands_(strands) {}

    void decode(std::span<uint32_t> values) {
        read_symbols();
        read_words();
        context_count_ > 1 ? read_strands<true>(values) : read_strands<false>(values);
    }

    bool done() const { return (position_ + 7) / 8 == strands_.size(); }

private:
    // What a run of bits begins with.
    struct Entry {
        uint8_t symbol;
        uint8_t length;
    };
    struct Context {
        const Entry* entries;
        uint64_t mask;  // of as many bits as its longest word has
    };
    struct Meaning {
        uint32_t least;
        uint32_t raw_mask;
        uint32_t raw_bits;
        uint32_t context;
        Context after;
    };
    struct Strand {
        size_t position;
        Context context;
    };

    void read_symbols() {
        symbol_count_ = tables_.golomb() + 1;
        if (symbol_count_ > alphabet::kMaxSymbols) ByteReader::malformed();
        context_count_ = 1;
        for (uint32_t symbol = 0, code = 0; symbol < symbol_count_; ++symbol, ++code) {
            code += tables_.golomb();
            context_count_ += tables_.get(1);
            if (code >= alphabet::kCodes || context_count_ > alphabet::kMaxContexts) ByteReader::malformed();
            const auto [least, raw_bits] = alphabet::symbol_of(code);
            meanings_[symbol] = {least, (1U << raw_bits) - 1, raw_bits, context_count_ - 1};
        }
    }

    void read_words() {
        thread_local Scratch<Entry> buffer;
        Entry* entries = buffer.room_for(size_t{context_count_} << huffman::kMaxLength);
        for (Context& context : std::span(contexts_).first(context_count_)) {
            std::array<huffman::Word, alphabet::kMaxSymbols> all_words;
            const size_t count = tables_.golomb() + 1;
            if (count > symbol_count_) ByteReader::malformed();
            const std::span words = std::span(all_words).first(count);
            uint32_t symbol = 0;
            uint64_t length = 0;
            uint64_t longest = 0;
            for (huffman::Word& word : words) {
                symbol += tables_.golomb();
                length += unzigzag(tables_.golomb());
                if (symbol >= symbol_count_ || length > huffman::kMaxLength) ByteReader::malformed();
                word = {static_cast<uint8_t>(symbol++), static_cast<uint8_t>(length), 0};
                longest = std::max(longest, length);
            }
            if (!huffman::assign_bits(words)) ByteReader::malformed();
            const size_t size = size_t{1} << longest;
            for (const huffman::Word& word : words) {
                const Entry entry{word.symbol, word.length};
                for (size_t bits = word.bits; bits < size; bits += size_t{1} << entry.length)
                    entries[bits] = entry;
            }
            context = {std::exchange(entries, entries + size), size - 1};
        }
        for (Meaning& meaning : std::span(meanings_).first(symbol_count_))
            meaning.after = contexts_[meaning.context];
    }

    template <bool HasContexts>
    void read_strands(std::span<uint32_t> values) {
        const char* bytes = strands_.data();
        const Context first = contexts_[0];
        const auto get = [&](Strand& strand) {
            const uint64_t bits = bits_at(bytes, strand.position);
            const Context& context = HasContexts ? strand.context : first;
            const auto [symbol, length] = context.entries[bits & context.mask];
            const Meaning& meaning = meanings_[symbol];
            strand.position += length + meaning.raw_bits;
            if constexpr (HasContexts) strand.context = meaning.after;
            return meaning.least + (static_cast<uint32_t>(bits >> length) & meaning.raw_mask);
        };
        const size_t length = alphabet::strand_length(values.size());
        std::array<size_t, alphabet::kStrands> starts{position_};
        for (size_t strand = 1; strand < starts.size(); ++strand)
            starts[strand] = starts[strand - 1] + (length == 0 ? 0 : tables_.golomb());

        Strand one{starts[0], first}, two{starts[1], first}, three{starts[2], first}, four{starts[3], first};
        for (size_t i = 0; i < length;) {
            check_within(std::max({one.position, two.position, three.position, four.position}));
            for (const size_t end = std::min(length, i + kValuesPerCheck); i < end; ++i) {
                values[i] = get(one);
                values[length + i] = get(two);
                values[2 * length + i] = get(three);
                values[3 * length + i] = get(four);
            }
        }
        if (one.position != starts[1] || two.position != starts[2] || three.position != starts[3])
            ByteReader::malformed();
        for (uint32_t& value : values.subspan(alphabet::kStrands * length)) {
            check_within(four.position);
            value = get(four);
        }
        position_ = four.position;
    }

    void check_within(size_t position) const {
        if (position > 8 * strands_.size()) ByteReader::malformed();
    }

    BitReader& tables_;
    std::string_view strands_;
    size_t position_ = 0;
    uint32_t symbol_count_ = 0;
    uint32_t context_count_ = 0;
    std::array<Meaning, alphabet::kMaxSymbols> meanings_;
    std::array<Context, alphabet::kMaxContexts> contexts_;
};

}  // namespace

void ColumnSetReader::unpack(std::string part, size_t columns, size_t max_values) {
    static constexpr uint32_t kSpare = 0;
    columns_ = columns;
    next_.fill(&kSpare);
    end_ = next_;
    if (part.empty()) return;

    const size_t size = part.size();
    part.resize(size + kStrandSlack);
    ByteReader in(std::string_view(part).substr(0, size));
    BitReader tables(in.read<std::string_view>());
    ColumnDecoder decoder(tables, in.take(in.remaining()));

    std::array<size_t, kMaxSetColumns + 2> counts{};
    size_t total = 0;
    for (size_t column = 0; column < columns + 2; ++column) total += counts[column] = tables.golomb();
    if (total > max_values) ByteReader::malformed();
    // get_if() looks at the value after a column's last.
    uint32_t* values = values_.room_for(total + 1);
    values[total] = kSpare;
    for (size_t column = 0; column < columns + 2; ++column) {
        if (counts[column] != 0) decoder.decode({values, counts[column]});
        next_[column] = values;
        end_[column] = values += counts[column];
    }
    if (!tables.done() || !decoder.done()) ByteReader::malformed();
}

uint64_t ColumnSetReader::next_wide() {
    const uint64_t high = get(columns_);
    return high << 32 | get(columns_ + 1);
}

void ColumnSetReader::finish() const {
    if (next_ != end_) ByteReader::malformed();
}

}  // namespace memreel::store
