#include "store/sections/snapshot.hpp"

#include "base/huge_pages.hpp"
#include "store/sections/column.hpp"

// The first part holds the lengths of the columns. Then come the columns, one after the other, each cut into
// parts of its own: like values compress best together, and a reader needs only one part at a time.

namespace memreel::store {

template <>
inline constexpr auto kLayout<Root> = std::tuple(&Root::kind, &Root::name, &Root::module, &Root::address,
                                                 &Root::symbol_address, &Root::thread, &Root::thread_name);
template <>
inline constexpr auto kLayout<SnapshotModule> = std::tuple(&SnapshotModule::path, &SnapshotModule::build_id);
template <>
inline constexpr auto kLayout<SiteContents> = std::tuple(&SiteContents::site, &SiteContents::duplicate_bytes,
                                                         &SiteContents::duplicate_blocks,
                                                         &SiteContents::unused_bytes,
                                                         &SiteContents::unused_blocks,
                                                         &SiteContents::untouched_bytes);

namespace {

constexpr size_t kNumbersPerPart = 1 << 17;
// A damaged length must not reserve much more than the section could hold.
constexpr uint64_t kMaxReservedValues = 1 << 26;

class SnapshotEncoder {
public:
    // `next` is called `count` times, with 0, 1, 2 and so on.
    template <class Next>
    void numbers(size_t count, Next next) {
        for (size_t index = 0; index < count;) {
            const size_t end = std::min(count, index + kNumbersPerPart);
            Column column(end - index);
            for (; index < end; ++index) column.put(next(index));
            parts.push_back(column.take());
        }
    }

    template <class Value>
    void records(const std::vector<Value>& values) {
        for (auto value = values.begin(); value != values.end();) {
            std::string& part = parts.emplace_back();
            while (value != values.end() && part.size() < kDefaultPartBytes) part += to_bytes(*value++);
        }
    }

    std::vector<std::string> parts;
};

// `next` is given the reader and the value's position, and returns the value.
template <class Value, class Next>
void decode_column(RawSectionReader& reader, std::vector<Value>& values, uint64_t count, Next next) {
    const size_t first = values.size();
    reserve_in_huge_pages(values, first + std::min(count, kMaxReservedValues));
    while (values.size() - first < count) {
        for (ColumnReader in(reader.read_part()); !in.done();) {
            if (values.size() - first == count) ByteReader::malformed();
            values.push_back(next(in, values.size() - first));
        }
    }
}

template <class Value>
void decode_records(RawSectionReader& reader, std::vector<Value>& values, uint64_t count) {
    decode_column(reader, values, count, [](ByteReader& in, size_t) { return in.read<Value>(); });
}

uint64_t checked_below(uint64_t value, uint64_t limit) {
    if (value >= limit) ByteReader::malformed();
    return value;
}

// Finds the node that each edge starts from, as the edges are visited in order.
class EdgeSources {
public:
    explicit EdgeSources(const Snapshot& snapshot) : first_edges_(snapshot.first_edges) {}

    NodeId of(size_t edge) {
        while (first_edges_[node_ + 1] <= edge) ++node_;
        return node_;
    }
    bool is_first(size_t edge) { return first_edges_[of(edge)] == edge; }

private:
    const std::vector<uint32_t>& first_edges_;
    NodeId node_ = 0;
};

// A block usually points to its neighbours, and an array's entries to neighbours of each other.
NodeId predicted_target(const Snapshot& snapshot, EdgeSources& sources, size_t edge) {
    return sources.is_first(edge) ? sources.of(edge) : snapshot.targets[edge - 1];
}

uint32_t previous_offset(const Snapshot& snapshot, EdgeSources& sources, size_t edge) {
    return sources.is_first(edge) ? 0 : snapshot.source_offsets[edge - 1];
}

uint64_t end_of_previous(const Snapshot& snapshot, size_t block) {
    return block == 0 ? 0 : snapshot.addresses[block - 1] + snapshot.sizes[block - 1];
}

}  // namespace

std::vector<std::string> encode_snapshot(const Snapshot& snapshot) {
    const size_t blocks = snapshot.blocks();
    const size_t edges = snapshot.targets.size();
    SnapshotEncoder out;
    out.parts.push_back(to_bytes(blocks, snapshot.roots.size(), snapshot.modules.size(),
                                 snapshot.class_names.size(), snapshot.contents.size()));
    out.records(snapshot.contents);
    out.records(snapshot.modules);
    out.records(snapshot.class_names);
    out.records(snapshot.roots);

    out.numbers(blocks, [&](size_t block) { return snapshot.sizes[block]; });
    out.numbers(blocks, [&](size_t block) {
        return zigzag(snapshot.addresses[block] - end_of_previous(snapshot, block));
    });
    out.numbers(blocks, [&](size_t block) { return index_of(snapshot.sites[block]); });
    out.numbers(blocks, [&](size_t block) { return snapshot.classes[block]; });
    out.numbers(blocks + snapshot.roots.size(),
                [&](size_t node) { return snapshot.first_edges[node + 1] - snapshot.first_edges[node]; });

    out.numbers(edges, [&, sources = EdgeSources(snapshot)](size_t edge) mutable {
        return zigzag(uint64_t{snapshot.targets[edge]} - predicted_target(snapshot, sources, edge));
    });
    out.numbers(edges, [&, sources = EdgeSources(snapshot)](size_t edge) mutable {
        return snapshot.source_offsets[edge] - previous_offset(snapshot, sources, edge);
    });
    out.numbers(edges, [&](size_t edge) { return snapshot.target_offsets[edge]; });
    return std::move(out.parts);
}

void renumber_snapshot_sites(std::vector<std::string>& parts,
                             const std::function<SiteId(SiteId)>& renumbered) {
    auto part = parts.begin();
    size_t blocks = 0;
    size_t roots = 0;
    size_t modules = 0;
    size_t classes = 0;
    size_t contents = 0;
    ByteReader(*part++).get(blocks, roots, modules, classes, contents);
    // Encodes the next column again, with `changed(value)` for each of its values.
    const auto rewrite = [&]<class Value>(std::type_identity<Value>, size_t count, const auto& changed) {
        for (; count != 0; ++part) {
            ByteWriter out;
            for (ByteReader in(*part); !in.done(); --count) out.put(changed(in.read<Value>()));
            *part = out.take();
        }
    };
    rewrite(std::type_identity<SiteContents>(), contents, [&](SiteContents entry) {
        entry.site = renumbered(entry.site);
        return entry;
    });
    const auto same = [](auto value) { return value; };
    rewrite(std::type_identity<SnapshotModule>(), modules, same);
    rewrite(std::type_identity<std::string>(), classes, same);
    rewrite(std::type_identity<Root>(), roots, same);
    // The sizes and the addresses come before the sites.
    part += static_cast<ptrdiff_t>(2 * ((blocks + kNumbersPerPart - 1) / kNumbersPerPart));
    rewrite(std::type_identity<SiteId>(), blocks, renumbered);
}

Snapshot decode_snapshot(SectionReader<SectionKind::kSnapshot> reader, size_t sites) {
    uint32_t blocks = 0;
    uint32_t roots = 0;
    uint32_t modules = 0;
    uint32_t classes = 0;
    uint32_t contents = 0;
    ColumnReader(reader.read_part()).get(blocks, roots, modules, classes, contents);
    const uint64_t nodes = checked_below(uint64_t{blocks} + roots, INT32_MAX);

    Snapshot snapshot{.first_edges = {0}, .class_names = {}};
    decode_records(reader, snapshot.contents, contents);
    decode_records(reader, snapshot.modules, modules);
    decode_records(reader, snapshot.class_names, classes);
    decode_records(reader, snapshot.roots, roots);
    checked_below(0, classes);
    for (const SiteContents& site : snapshot.contents) checked_below(index_of(site.site), sites);
    for (const Root& root : snapshot.roots) {
        checked_below(index_of(root.kind), index_of(RootKind::kLoader) + 1);
        if (root.kind == RootKind::kVariable || (root.kind == RootKind::kThreadStorage && !root.name.empty()))
            checked_below(root.module, modules);
    }

    decode_records(reader, snapshot.sizes, blocks);
    decode_column(reader, snapshot.addresses, blocks, [&](ByteReader& in, size_t block) {
        const uint64_t address = end_of_previous(snapshot, block) + unzigzag(in.varint());
        if (block != 0 && address < snapshot.addresses[block - 1]) ByteReader::malformed();
        return address;
    });
    decode_column(reader, snapshot.sites, blocks, [&](ByteReader& in, size_t) {
        return static_cast<SiteId>(checked_below(in.varint(), sites));
    });
    decode_column(reader, snapshot.classes, blocks, [&](ByteReader& in, size_t) {
        return static_cast<uint32_t>(checked_below(in.varint(), classes));
    });
    decode_column(reader, snapshot.first_edges, nodes, [&](ByteReader& in, size_t node) {
        const uint32_t first = snapshot.first_edges[node];
        return static_cast<uint32_t>(first + checked_below(in.varint(), UINT32_MAX - first));
    });

    const size_t edges = snapshot.first_edges.back();
    decode_column(reader, snapshot.targets, edges,
                  [&, sources = EdgeSources(snapshot)](ByteReader& in, size_t edge) mutable {
                      const uint64_t target =
                          predicted_target(snapshot, sources, edge) + unzigzag(in.varint());
                      return static_cast<NodeId>(checked_below(target, blocks));
                  });
    decode_column(reader, snapshot.source_offsets, edges,
                  [&, sources = EdgeSources(snapshot)](ByteReader& in, size_t edge) mutable {
                      return previous_offset(snapshot, sources, edge) + in.read<uint32_t>();
                  });
    decode_records(reader, snapshot.target_offsets, edges);
    return snapshot;
}

}  // namespace memreel::store
