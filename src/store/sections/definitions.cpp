#include "store/sections/definitions.hpp"

#include "store/sections/layouts.hpp"

namespace memreel::store {
namespace {

// A part is one of these and then entries up to its end. In this order, references point backward.
enum class Table : uint8_t { kStrings, kFrames, kStacks, kScopes, kHeaps, kSites };

template <class Entry>
void put_entry(ByteWriter& out, const std::vector<Entry>& table, size_t index) {
    out.put(table[index]);
}

// New stacks come in chains, so the caller is mostly the entry before.
void put_entry(ByteWriter& out, const std::vector<StackNode>& stacks, size_t index) {
    out.put(index - index_of(stacks[index].caller), stacks[index].frame);
}

size_t stack_before(const std::vector<Site>& sites, size_t index) {
    return index == 0 ? 0 : index_of(sites[index - 1].stack);
}

void put_entry(ByteWriter& out, const std::vector<Site>& sites, size_t index) {
    const Site& site = sites[index];
    out.put(site.heap, zigzag(index_of(site.stack) - stack_before(sites, index)), site.scope,
            site.thread_name, site.class_name);
}

template <class Id, class Entry>
Id checked(uint64_t index, const std::vector<Entry>& table) {
    if (index >= table.size()) throw Error("a definition refers to one that does not exist");
    return static_cast<Id>(index);
}

void read_entry(ByteReader& in, Table table, Catalog& catalog) {
    const auto string = [&] { return checked<StringId>(in.varint(), catalog.strings); };
    const auto scope = [&] { return checked<ScopeId>(in.varint(), catalog.scopes); };
    switch (table) {
        case Table::kStrings: return catalog.strings.push_back(in.read<std::string>());
        case Table::kFrames: return catalog.frames.push_back(in.read<Frame>());
        case Table::kStacks:
            return catalog.stacks.push_back(
                {checked<StackId>(catalog.stacks.size() - in.varint(), catalog.stacks),
                 checked<FrameId>(in.varint(), catalog.frames)});
        case Table::kScopes: return catalog.scopes.push_back({scope(), string(), string()});
        case Table::kHeaps: return catalog.heaps.push_back({string(), in.read<HeapKind>()});
        case Table::kSites:
            return catalog.sites.push_back(
                {checked<HeapId>(in.varint(), catalog.heaps),
                 checked<StackId>(stack_before(catalog.sites, catalog.sites.size()) + unzigzag(in.varint()),
                                  catalog.stacks),
                 scope(), string(), string()});
    }
    ByteReader::malformed();
}

}  // namespace

std::vector<std::string> DefinitionEncoder::encode_new(const Catalog& catalog) {
    static const Catalog kPredefined;
    std::vector<std::string> parts;
    const auto encode = [&](Table table, auto member) {
        const auto& entries = catalog.*member;
        size_t& next = encoded_[index_of(table)];
        next = std::max(next, (kPredefined.*member).size());
        while (next < entries.size()) {
            ByteWriter out;
            out.put(table);
            while (next < entries.size() && out.size() < kDefaultPartBytes) put_entry(out, entries, next++);
            parts.push_back(out.take());
        }
    };
    encode(Table::kStrings, &Catalog::strings);
    encode(Table::kFrames, &Catalog::frames);
    encode(Table::kStacks, &Catalog::stacks);
    encode(Table::kScopes, &Catalog::scopes);
    encode(Table::kHeaps, &Catalog::heaps);
    encode(Table::kSites, &Catalog::sites);
    return parts;
}

void read_definitions(SectionReader<SectionKind::kDefinitions> reader, Catalog& catalog) {
    while (!reader.done()) {
        const std::string part = reader.read_part();
        ByteReader in(part);
        const auto table = in.read<Table>();
        while (!in.done()) read_entry(in, table, catalog);
    }
}

}  // namespace memreel::store
