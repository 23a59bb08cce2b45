#include <cmath>
#include <span>

#include "store/sections/coding/alphabet.hpp"
#include "store/sections/coding/bits.hpp"
#include "store/sections/coding/column_set.hpp"
#include "store/sections/coding/huffman.hpp"

namespace memreel::store {
namespace {

// Chooses the symbols, contexts and words of one column after another.
class ColumnEncoder {
public:
    ColumnEncoder(BitWriter& tables, BitWriter& strands) : tables_(tables), strands_(strands) {}

    void encode(std::span<const uint32_t> values, bool is_patterned) {
        values_ = values;
        count_codes();
        choose_symbols(is_patterned);
        const size_t contexts = write_symbols(is_patterned);
        if (contexts > 1) count_in_contexts(contexts);
        write_words(contexts);
        for_each_strand([&](size_t begin, size_t end) {
            const size_t before = strands_.position();
            contexts > 1 ? write_strand<true>(begin, end) : write_strand<false>(begin, end);
            if (end != values.size()) tables_.put_golomb(strands_.position() - before);
        });
    }

private:
    static constexpr uint32_t kExactValues = alphabet::kExactValues;
    static constexpr size_t kMaxSymbols = alphabet::kMaxSymbols;

    // How to write a symbol in one context.
    struct Spelling {
        uint32_t least;
        uint16_t bits;
        uint8_t length;
        uint8_t total_length;  // with the raw bits
    };

    void for_each_strand(auto visit) const {
        const size_t length = alphabet::strand_length(values_.size());
        for (size_t strand = 1; strand < alphabet::kStrands && length != 0; ++strand)
            visit((strand - 1) * length, strand * length);
        visit((alphabet::kStrands - 1) * length, values_.size());
    }

    void count_codes() {
        thread_local Scratch<uint16_t> buffer;
        uint16_t* next = finest_codes_ = buffer.room_for(values_.size());
        uint32_t all = 0;
        counts_.fill(0);
        for (const uint32_t value : values_) {
            const uint32_t code = value < kExactValues ? value : alphabet::bucket_of(value);
            all |= value;
            ++counts_[code];
            *next++ = static_cast<uint16_t>(code);
        }
        small_values_ = std::min(all, kExactValues - 1) + 1;
    }

    // A symbol of its own takes a few bytes in the tables. So a value gets one only if it is more frequent
    // than its neighbours by more than chance, or if it may make a useful context.
    void choose_symbols(bool is_patterned) {
        constexpr size_t kMaxExact = kMaxSymbols - alphabet::kBuckets - alphabet::kLeastBucketed;
        constexpr uint32_t kLeastCount = 4;
        codes_.clear();
        for (uint32_t bucket = kExactValues; alphabet::symbol_of(bucket).least < small_values_; ++bucket) {
            const auto [first, raw_bits] = alphabet::symbol_of(bucket);
            const uint32_t end = std::min(first + (1U << raw_bits), small_values_);
            for (uint32_t value = first; value < end; ++value) counts_[bucket] += counts_[value];
            const double mean = std::ldexp(counts_[bucket], -static_cast<int>(raw_bits));
            const auto enough =
                kLeastCount + static_cast<uint32_t>(is_patterned ? 0 : mean + 4 * std::sqrt(mean));
            for (uint32_t value = first; value < end; ++value) {
                if (counts_[value] >= enough) codes_.push_back(value);
            }
        }
        if (codes_.size() > kMaxExact) {
            std::ranges::stable_sort(codes_, std::greater(), [&](uint32_t code) { return counts_[code]; });
            codes_.resize(kMaxExact);
        }
        for (const uint32_t code : codes_) counts_[alphabet::bucket_of(code)] -= counts_[code];
        for (uint32_t value = 0; value < std::min(small_values_, alphabet::kLeastBucketed); ++value) {
            if (counts_[value] != 0) codes_.push_back(value);
        }
        std::ranges::sort(codes_);
        for (uint32_t bucket = kExactValues; bucket < alphabet::kCodes; ++bucket) {
            if (counts_[bucket] != 0) codes_.push_back(bucket);
        }
    }

    // A frequent symbol gets a context of its own, and rare neighbours share one. Returns how many there are.
    size_t write_symbols(bool is_patterned) {
        const size_t enough = std::max<size_t>(values_.size() / 24, 250);
        size_t context = 0;
        size_t in_context = 0;
        uint32_t next_code = 0;
        tallies_.clear();
        tables_.put_golomb(codes_.size() - 1);
        for (size_t symbol = 0; symbol < codes_.size(); ++symbol) {
            const uint32_t code = codes_[symbol];
            const bool starts_context = is_patterned && symbol != 0 && context + 1 < alphabet::kMaxContexts &&
                                        std::max<size_t>(in_context, counts_[code]) >= enough;
            context += starts_context ? 1 : 0;
            in_context = (starts_context ? 0 : in_context) + counts_[code];
            row_after_[symbol] = static_cast<uint16_t>(context * codes_.size());
            tallies_.push_back(counts_[code]);
            tables_.put_golomb(code - std::exchange(next_code, code + 1));
            tables_.put(starts_context ? 1 : 0, 1);
        }
        // Buckets come last, so going backward lets a value's own symbol replace that of its bucket.
        for (size_t symbol = codes_.size(); symbol-- > 0;) {
            const auto [first, raw_bits] = alphabet::symbol_of(codes_[symbol]);
            const auto number = symbol_of_code_[codes_[symbol]] = static_cast<uint8_t>(symbol);
            if (first < kExactValues) std::fill_n(&symbol_of_code_[first], 1U << raw_bits, number);
        }
        return context + 1;
    }

    void count_in_contexts(size_t contexts) {
        tallies_.assign(contexts * codes_.size(), 0);
        for_each_strand([&](size_t begin, size_t end) {
            size_t row = 0;
            for (const uint16_t code : std::span(finest_codes_ + begin, finest_codes_ + end)) {
                const uint8_t symbol = symbol_of_code_[code];
                ++tallies_[row + symbol];
                row = row_after_[symbol];
            }
        });
    }

    void write_words(size_t contexts) {
        spellings_.resize(tallies_.size());
        for (size_t row = 0; row < contexts * codes_.size(); row += codes_.size()) {
            std::array<huffman::Word, kMaxSymbols + 1> buffer;
            size_t count = 0;
            for (size_t symbol = 0; symbol < codes_.size(); ++symbol) {
                buffer[count].symbol = static_cast<uint8_t>(symbol);
                count += tallies_[row + symbol] != 0 ? 1 : 0;
            }
            // A context whose symbols only end strands is never used, but still needs a code.
            if (count == 0) buffer[count++].symbol = 0;
            const std::span words = std::span(buffer).first(count);
            huffman::choose_lengths(words, &tallies_[row]);
            huffman::assign_bits(words);

            tables_.put_golomb(count - 1);
            size_t next_symbol = 0;
            uint64_t previous_length = 0;
            for (const auto [symbol, length, bits] : words) {
                tables_.put_golomb(symbol - std::exchange(next_symbol, symbol + 1U));
                tables_.put_golomb(zigzag(length - std::exchange(previous_length, length)));
                const auto [least, raw_bits] = alphabet::symbol_of(codes_[symbol]);
                spellings_[row + symbol] = {least, bits, length, static_cast<uint8_t>(length + raw_bits)};
            }
        }
    }

    template <bool HasContexts>
    void write_strand(size_t begin, size_t end) {
        // These are copies so that they can stay in registers.
        BitWriter out = strands_;
        const Spelling* spellings = spellings_.data();
        const uint16_t* code = finest_codes_ + begin;
        size_t row = 0;
        for (const uint32_t value : values_.subspan(begin, end - begin)) {
            const uint8_t symbol = symbol_of_code_[*code++];
            const Spelling& spelling = spellings[row + symbol];
            out.put(uint64_t{value - spelling.least} << spelling.length | spelling.bits,
                    spelling.total_length);
            if constexpr (HasContexts) row = row_after_[symbol];
        }
        strands_ = out;
    }

    BitWriter& tables_;
    BitWriter& strands_;
    std::span<const uint32_t> values_;
    uint16_t* finest_codes_ = nullptr;  // for each value: itself if it is small, or else its bucket
    uint32_t small_values_ = 0;         // the values from here up to kExactValues do not occur
    std::array<uint32_t, alphabet::kCodes> counts_;
    std::array<uint8_t, alphabet::kCodes> symbol_of_code_;
    std::vector<uint32_t> codes_;  // of the symbols, ascending

    // These two have a row for each context, with an entry for each symbol.
    std::vector<uint32_t> tallies_;
    std::vector<Spelling> spellings_;
    std::array<uint16_t, kMaxSymbols> row_after_;
};

}  // namespace

void ColumnSetWriter::start(size_t columns, size_t capacity) {
    // The odd gap keeps the columns in different sets of the cache, and has room for put_if().
    const size_t stride = capacity + 83;
    uint32_t* values = values_.room_for(columns * stride);
    for (size_t column = 0; column < columns; ++column)
        first_[column] = next_[column] = values + column * stride;
    columns_ = columns;
    high_halves_.clear();
    low_halves_.clear();
}

size_t ColumnSetWriter::size() const {
    size_t values = 0;
    for (size_t column = 0; column < columns_; ++column)
        values += static_cast<size_t>(next_[column] - first_[column]);
    return values;
}

uint32_t ColumnSetWriter::keep_wide(uint64_t value) {
    high_halves_.push_back(static_cast<uint32_t>(value >> 32));
    low_halves_.push_back(static_cast<uint32_t>(value));
    return kWideNumber;
}

PackedPart ColumnSetWriter::pack(std::initializer_list<size_t> patterned) {
    std::vector<std::span<const uint32_t>> columns;
    for (size_t column = 0; column < columns_; ++column) columns.emplace_back(first_[column], next_[column]);
    columns.insert(columns.end(), {high_halves_, low_halves_});
    const size_t values = size() + 2 * high_halves_.size();
    if (values == 0) return {};

    // A value takes at most 41 bits in its strand. In the tables it may add a symbol, a context and a word.
    const size_t most_strand_bytes = 6 * values + kBitSlack;
    const size_t most_table_bytes = 8 * values + 32 * columns.size() + kBitSlack;
    thread_local Scratch<char> buffer;
    char* bytes = buffer.room_for(most_strand_bytes + most_table_bytes);
    BitWriter strands(bytes);
    BitWriter tables(bytes + most_strand_bytes);
    for (const std::span column : columns) tables.put_golomb(column.size());
    ColumnEncoder encoder(tables, strands);
    for (size_t column = 0; column < columns.size(); ++column) {
        if (!columns[column].empty())
            encoder.encode(columns[column], std::ranges::count(patterned, column) != 0);
    }
    std::string part = to_bytes(tables.bytes());
    part += strands.bytes();
    const auto size = static_cast<uint32_t>(part.size());
    return {std::move(part), size};
}

}  // namespace memreel::store
