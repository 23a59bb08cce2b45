#pragma once

// Programs run in loops, so their rows repeat, except for addresses and steps. A *recipe* is a row or a block
// with those made relative, such as "allocate 48 bytes at site 7, where the last such block was freed". This
// file codes a sequence of recipes, each against an earlier one, its *model*:
//
//   recipes   a  b  c  d  a  b  c' d  a  b
//   ops       a  b  c  d  a+1   c'+3
//
// An *op* says where the model is and which values differ from it, and may add a *run* of recipes that equal
// those after the model. A loop thus costs one op for each thing that is different this time round.
//
// Where nothing repeats, looking for models only takes time. An op may then announce *plain* recipes, which
// are spelled out and not remembered.
//
// A Grammar says what the recipes of rows or of blocks consist of:
//
//   kValues          how many values a recipe has
//   kColumns         how many columns those go to
//   kForms           for each form, the column of each value, or kUnused if that value is always 0

#include <array>
#include <span>

#include "model/ids.hpp"
#include "store/sections/coding/column_set.hpp"

namespace memreel::store {

inline constexpr size_t kMaxRecipes = 65536;

template <size_t Values>
struct Recipe {
    uint32_t form;  // how the values are to be understood
    uint32_t site;
    std::array<uint32_t, Values> values;

    bool operator==(const Recipe& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};

namespace recipes {

enum Column : uint8_t { kOps, kPlainOps, kRuns, kRecentSites, kOtherSites, kNewSites, kFirstValueColumn };
inline constexpr uint8_t kUnused = kRuns;  // a column that put_if() and get_if() can safely look at

// Where an op finds its model. With the first four, the model also gives the site.
enum class Source : uint8_t {
    kBlank,      // a recipe of zeros
    kNext,       // the one after the previous model
    kPredicted,  // the one that came last time after the same few recipes
    kRecent,     // some way back, which a column gives
    kOtherSite,  // the last of a site that is given as a distance from the previous site
    kNewSite,    // the same, but as a gain over the highest site so far
    kPlain,      // none: a run of plain recipes follows
};

// What the writer and the reader both remember of the recipes that had an op. Leaving out the others makes a
// run as quick as a copy. Recipes are numbered from 1, and 0 is the blank. Only the last of kMaxRecipes has a
// number that does not fit, and nothing refers to it.
class History {
public:
    // Returns the last recipe that came after the same few as the one at `at`, which then takes its place.
    template <size_t Values>
    size_t predict(const Recipe<Values>* all, size_t at) {
        uint64_t hash = 0;
#pragma GCC unroll 8
        for (size_t back = kContextRecipes; back > 0; --back) {
            const Recipe<Values>& recipe = all[at - std::min(at, back)];
            hash = (hash + (uint64_t{recipe.site} << 32 | recipe.form) + (uint64_t{recipe.values[0]} << 8)) *
                   0x9e3779b97f4a7c15;
        }
        return std::exchange(after_[hash >> (64 - kHashBits)], static_cast<uint16_t>(at));
    }

    void add(uint32_t site, size_t at) { last_of_site_[site % kSites] = static_cast<uint16_t>(at); }
    size_t last_of(uint32_t site) const { return last_of_site_[site % kSites]; }

private:
    static constexpr size_t kContextRecipes = 3;
    static constexpr int kHashBits = 13;
    static constexpr size_t kSites = 4096;

    std::array<uint16_t, 1 << kHashBits> after_{};
    std::array<uint16_t, kSites> last_of_site_{};
};

// The sites that ops have named. Site 0 is left out, as most rows that end a block have it.
struct NamedSites {
    uint32_t previous = 0;
    uint32_t highest = 0;

    void add(uint32_t site) {
        previous = site != 0 ? site : previous;
        highest = std::max(highest, site);
    }
};

// An op is, from its lowest bit: whether a run follows, whether each value differs, the source, the form.
template <class Grammar>
inline constexpr size_t kSourceShift = 1 + Grammar::kValues;
template <class Grammar>
inline constexpr size_t kFormShift = kSourceShift<Grammar> + 3;

template <class Grammar>
using Span = std::span<Recipe<Grammar::kValues>>;

constexpr uint32_t zigzag32(uint32_t difference) { return (difference << 1) ^ (0 - (difference >> 31)); }

template <class Grammar>
class Writer {
public:
    Writer(Span<Grammar> all, ColumnSetWriter& out) : all_(all), out_(out) {}

    void write() {
        constexpr size_t kTrial = 1024;
        constexpr size_t kLeastPlain = 4096;
        all_[0] = {};
        for (size_t at = 1, plain = kLeastPlain; at < all_.size();) {
            const size_t values_before = out_.size();
            const size_t first = std::exchange(at, write_modelled(at, std::min(at + kTrial, all_.size())));
            if (at == all_.size() || models_pay(first, at, out_.size() - values_before)) {
                plain = kLeastPlain;
                continue;
            }
            const size_t end = std::min(at + plain, all_.size());
            write_plain(std::exchange(at, end), end);
            plain *= 4;
        }
    }

private:
    using Item = Recipe<Grammar::kValues>;

    bool models_pay(size_t begin, size_t end, size_t values) const {
        if (values < end - begin) return true;
        size_t plain_values = 0;
        for (const Item& recipe : all_.subspan(begin, end - begin)) {
            plain_values += recipe.site != 0 ? 2 : 1;
            for (const uint8_t column : Grammar::kForms[recipe.form])
                plain_values += column != kUnused ? 1 : 0;
        }
        return 100 * values < 88 * plain_values;
    }

    void write_plain(size_t begin, size_t end) {
        out_.put(kOps, uint32_t{index_of(Source::kPlain)} << kSourceShift<Grammar>);
        out_.put(kRuns, static_cast<uint32_t>(end - begin - 1));
        uint32_t previous = sites_.previous;
        for (const Item& recipe : all_.subspan(begin, end - begin)) {
            const uint32_t has_site = recipe.site != 0 ? 1 : 0;
            out_.put(kPlainOps, 2 * recipe.form + has_site);
            out_.put_if(has_site != 0, kOtherSites, zigzag32(recipe.site - previous));
            previous = (previous & (has_site - 1)) | recipe.site;
#pragma GCC unroll 4
            for (size_t i = 0; i < Grammar::kValues; ++i) {
                const uint8_t column = Grammar::kForms[recipe.form][i];
                out_.put_if(column != kUnused, column, recipe.values[i]);
            }
        }
        sites_.previous = previous;
    }

    // Returns where it stopped, which a run may take past `end`.
    size_t write_modelled(size_t at, size_t end) {
        const Item* all = all_.data();
        const size_t size = all_.size();
        size_t next = next_;
        while (at < end) {
            const Item& recipe = all[at];
            const auto [source, model] = choose_model(at, next, history_.predict(all, at));
            uint32_t op = recipe.form << kFormShift<Grammar> | static_cast<uint32_t>(source)
                                                                   << kSourceShift<Grammar>;
#pragma GCC unroll 4
            for (size_t i = 0; i < Grammar::kValues; ++i) {
                const uint8_t column = Grammar::kForms[recipe.form][i];
                const bool differs = (recipe.values[i] != all[model].values[i]) & (column != kUnused);
                out_.put_if(differs, column, recipe.values[i]);
                op |= static_cast<uint32_t>(differs) << (i + 1);
            }
            sites_.add(recipe.site);
            history_.add(recipe.site, at);
            next = (source == Source::kBlank ? next : model) + 1;

            const size_t first = ++at;
            while (at < size && all[at] == all[next]) {
                ++at;
                ++next;
            }
            if (at != first) out_.put(kRuns, static_cast<uint32_t>(at - first - 1));
            out_.put(kOps, op | (at != first ? 1 : 0));
        }
        next_ = next;
        return at;
    }

    // How much a model of the right site would save. One that leads on to a run gets an extra point.
    unsigned merit(size_t at, size_t model) const {
        const Item& recipe = all_[at];
        unsigned merit = all_[model + 1] == all_[at + 1 < all_.size() ? at + 1 : 0] ? 1 : 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < Grammar::kValues; ++i)
            merit +=
                2 * (unsigned{all_[model].values[i] == recipe.values[i]} & unsigned{recipe.values[i] != 0});
        return merit;
    }

    [[gnu::always_inline]] std::pair<Source, size_t> choose_model(size_t at, size_t next, size_t predicted) {
        const uint32_t site = all_[at].site;
        const bool next_fits = all_[next].site == site;
        if (predicted != 0 && predicted != next && all_[predicted].site == site) {
            const unsigned saved = merit(at, predicted);
            if (next_fits ? saved > merit(at, next) : site != 0 || saved != 0)
                return {Source::kPredicted, predicted};
        }
        if (site == 0) {
            const auto value = all_[at].values[0];
            const bool is_same = all_[next].values[0] == value;
            const bool saves = next_fits & is_same & (value != 0);
            return {saves ? Source::kNext : Source::kBlank, saves ? next : 0};
        }
        if (next_fits) return {Source::kNext, next};

        const size_t model = history_.last_of(site);
        if (site > sites_.highest) {
            out_.put(kNewSites, site - sites_.highest - 1);
            return {Source::kNewSite, model};
        }
        const uint32_t distance = zigzag32(site - sites_.previous);
        const bool is_recent = (all_[model].site == site) & (at - model < distance / 2);
        out_.put(is_recent ? kRecentSites : kOtherSites,
                 is_recent ? static_cast<uint32_t>(at - model - 1) : distance);
        return {is_recent ? Source::kRecent : Source::kOtherSite, model};
    }

    Span<Grammar> all_;
    ColumnSetWriter& out_;
    size_t next_ = 0;
    NamedSites sites_;
    History history_;
};

// Returns the last site other than 0.
template <class Grammar>
uint32_t read_plain(ColumnSetReader& in, Span<Grammar> plain, uint32_t previous) {
    for (auto& recipe : plain) {
        const uint32_t op = in.get(kPlainOps);
        const uint32_t form = recipe.form = op / 2;
        if (form >= Grammar::kForms.size()) ByteReader::malformed();
        previous += static_cast<uint32_t>(unzigzag(in.get_if(op % 2 != 0, kOtherSites, 0)));
        recipe.site = previous & (0 - op % 2);
#pragma GCC unroll 4
        for (size_t i = 0; i < Grammar::kValues; ++i) {
            const uint8_t column = Grammar::kForms[form][i];
            recipe.values[i] = in.get_if(column != kUnused, column, 0);
        }
    }
    return previous;
}

// Fills in all[1] and those after it. The caller checks that their values make sense.
template <class Grammar>
void read(ColumnSetReader& in, Span<Grammar> all) {
    NamedSites sites;
    History history;
    const auto end_of_run = [&](size_t at) {
        const size_t end = at + 1 + in.get(kRuns);
        if (end > all.size()) ByteReader::malformed();
        return end;
    };
    all[0] = {};
    for (size_t at = 1, next = 0; at < all.size();) {
        const uint32_t op = in.get(kOps);
        const uint32_t form = op >> kFormShift<Grammar>;
        if (form >= Grammar::kForms.size()) ByteReader::malformed();
        const auto source = static_cast<Source>(op >> kSourceShift<Grammar> & 7);
        if (source >= Source::kPlain) {
            if (source != Source::kPlain) ByteReader::malformed();
            const size_t first = std::exchange(at, end_of_run(at));
            sites.previous = read_plain<Grammar>(in, all.subspan(first, at - first), sites.previous);
            continue;
        }
        const size_t predicted = history.predict(all.data(), at);
        size_t model = 0;
        uint32_t site = 0;
        if (source <= Source::kRecent) {
            if (source == Source::kPredicted) next = predicted;
            if (source == Source::kRecent) next = at - 1 - in.get(kRecentSites);
            if (next >= at) ByteReader::malformed();
            model = source == Source::kBlank ? 0 : next;
            site = all[model].site;
        } else {
            site = source == Source::kNewSite
                       ? sites.highest + 1 + in.get(kNewSites)
                       : sites.previous + static_cast<uint32_t>(unzigzag(in.get(kOtherSites)));
            next = model = history.last_of(site);
        }
        auto& recipe = all[at];
        recipe.form = form;
        recipe.site = site;
#pragma GCC unroll 4
        for (size_t i = 0; i < Grammar::kValues; ++i) {
            const uint8_t column = Grammar::kForms[form][i];
            const uint32_t if_used = 0 - static_cast<uint32_t>(column != kUnused);
            recipe.values[i] = in.get_if((op >> (i + 1) & 1) != 0, column, all[model].values[i]) & if_used;
        }
        sites.add(site);
        history.add(site, at++);
        ++next;
        if (op % 2 == 0) continue;
        for (const size_t end = end_of_run(at); at < end; ++at, ++next) all[at] = all[next];
    }
}

// Writes all[1] and those after it. It makes all[0] the blank.
template <class Grammar>
void write(Span<Grammar> all, ColumnSetWriter& out) {
    Writer<Grammar>(all, out).write();
}

}  // namespace recipes
}  // namespace memreel::store
