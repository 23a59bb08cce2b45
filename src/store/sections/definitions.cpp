#include "store/sections/definitions.hpp"

#include "store/sections/layouts.hpp"

namespace memreel::store {
namespace {

// A part holds one of these numbers, and then entries of that table up to its end. Tables are written in this
// order, so that an entry refers only to what has been read already.
enum class Table : uint8_t { kStrings, kFrames, kStacks, kScopes, kHeaps, kSites };

// The ids from `next` up to the end of a table, which `next` is moved to.
template <class Id, class Entry>
std::vector<Id> take_new(size_t& next, const std::vector<Entry>& table) {
    std::vector<Id> ids;
    while (next < table.size()) ids.push_back(static_cast<Id>(next++));
    return ids;
}

size_t stack_before(const std::vector<Site>& sites, size_t index) {
    return index == 0 ? 0 : index_of(sites[index - 1].stack);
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

std::vector<std::string> DefinitionEncoder::encode_new(CatalogBuilder& definitions) {
    const Catalog& catalog = definitions.catalog();
    std::vector<std::string> parts;
    ByteWriter out;
    const auto encode = [&](Table table, const auto& ids, auto put) {
        for (auto id = ids.begin(); id != ids.end(); parts.push_back(out.take())) {
            out.put(table);
            for (; id != ids.end() && out.size() < kDefaultPartBytes; ++id) put(catalog[*id], *id);
        }
    };
    const auto string = [&](StringId id) { return definitions.string_ids.stored(id); };
    const auto scope = [&](ScopeId id) { return definitions.scope_ids.stored(id); };

    encode(Table::kStrings, definitions.string_ids.take_unwritten(),
           [&](const std::string& text, StringId) { out.put(text); });
    encode(Table::kFrames, take_new<FrameId>(next_frame_, catalog.frames),
           [&](const Frame& frame, FrameId) { out.put(frame); });
    // A new stack usually adds several frames at once, each called by the entry before. So the caller is
    // stored as a distance, which is mostly 1.
    encode(Table::kStacks, definitions.stack_ids.take_unwritten(), [&](const StackNode& node, StackId id) {
        out.put(index_of(definitions.stored(id)) - index_of(definitions.stored(node.caller)), node.frame);
    });
    encode(Table::kScopes, definitions.scope_ids.take_unwritten(), [&](const ScopeNode& node, ScopeId) {
        out.put(scope(node.outer), string(node.kind), string(node.text));
    });
    encode(Table::kHeaps, take_new<HeapId>(next_heap_, catalog.heaps),
           [&](const Heap& heap, HeapId) { out.put(string(heap.name), heap.kind); });
    encode(Table::kSites, definitions.site_ids.take_unwritten(), [&](const Site& site, SiteId) {
        const StackId stack = definitions.stored(site.stack);
        const size_t gain = index_of(stack) - index_of(std::exchange(last_site_stack_, stack));
        out.put(site.heap, zigzag(gain), scope(site.scope), string(site.thread_name),
                string(site.class_name));
    });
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
