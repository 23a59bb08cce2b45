#include "collector/snapshot/graph_builder.hpp"

#include <bit>

#include "collector/snapshot/class_names.hpp"
#include "collector/snapshot/python_objects.hpp"
#include "collector/snapshot/threads/thread_layout.hpp"
#include "symbols/demangle.hpp"

namespace memreel::collector {
namespace {

constexpr NodeId kNoBlock = BlockIndex::kNone;

uint32_t edge_offset(uint64_t offset) {
    return static_cast<uint32_t>(std::min<uint64_t>(offset, Snapshot::kNoOffset));
}

// glibc's lists of free chunks point at chunk headers, and a header begins in the last 8 bytes that the block
// before it may use.
bool is_next_chunk_header(uint64_t offset, uint64_t block_size) {
    return offset + 16 == std::max<uint64_t>((block_size + 8 + 15) & ~uint64_t{15}, 32);
}

// Strings and empty lists point to themselves, at their start or into their own buffer. A pointer to the
// start from further in is the block holding itself, as through a shared_ptr.
bool is_self_reference(uint32_t source_offset, uint64_t target_offset) {
    return target_offset == 0 && source_offset >= 16;
}

// The first of each set of equal blocks is the original.
void count_duplicates(HeapScan& scan) {
    constexpr size_t kAhead = 16;
    const std::vector<uint64_t> hashes = std::move(scan.hashes);
    std::vector<uint64_t> seen(std::bit_ceil(hashes.size() + hashes.size() / 2 + 1));
    const auto home_of = [mask = seen.size() - 1](uint64_t hash) { return hash >> 8 & mask; };
    for (size_t block = 0; block < hashes.size(); ++block) {
        if (block + kAhead < hashes.size()) __builtin_prefetch(&seen[home_of(hashes[block + kAhead])]);
        const uint64_t hash = hashes[block];
        if (hash == 0) continue;
        size_t slot = home_of(hash);
        while (seen[slot] != 0 && seen[slot] != hash) slot = (slot + 1) & (seen.size() - 1);
        if (std::exchange(seen[slot], hash) == 0) continue;
        SiteContents& contents = scan.contents[index_of(scan.layout.sites[block])];
        contents.duplicate_bytes += scan.layout.sizes[block];
        ++contents.duplicate_blocks;
    }
}

class GraphBuilder {
public:
    GraphBuilder(HeapScan& scan, const DataSymbolSource& symbols_of)
        : scan_(scan), index_(*scan.index), symbols_of_(symbols_of), modules_(scan.modules.size()) {}

    Snapshot build() {
        count_duplicates(scan_);
        cut_garbage_collector_links(scan_);
        for (size_t site = 0; site < scan_.contents.size(); ++site) {
            SiteContents& contents = scan_.contents[site];
            contents.site = static_cast<SiteId>(site);
            if (contents.duplicate_blocks + contents.unused_blocks != 0) graph_.contents.push_back(contents);
        }
        name_classes();
        find_targets();
        add_blocks();
        for (size_t area = 0; area < scan_.areas.size(); ++area) add_area(area);
        for (const ThreadContext& thread : scan_.threads) add_registers(thread);
        add_loader();
        add_interpreter();
        graph_.first_edges.push_back(edges());
        graph_.addresses = std::move(scan_.layout.addresses);
        graph_.sizes = std::move(scan_.layout.sizes);
        graph_.sites = std::move(scan_.layout.sites);
        return std::move(graph_);
    }

private:
    struct ModuleState {
        std::shared_ptr<const symbols::DataSymbols> symbols;
        std::optional<uint32_t> position;  // in the graph
    };

    NodeId blocks() const { return static_cast<NodeId>(scan_.layout.sizes.size()); }
    uint32_t edges() const { return static_cast<uint32_t>(graph_.targets.size()); }

    const symbols::DataSymbols& symbols_in(size_t module) {
        if (!modules_[module].symbols) modules_[module].symbols = symbols_of_(scan_.modules[module]);
        return *modules_[module].symbols;
    }

    uint32_t position_of(size_t module) {
        if (!modules_[module].position) {
            modules_[module].position = static_cast<uint32_t>(graph_.modules.size());
            graph_.modules.push_back(scan_.modules[module]);
        }
        return *modules_[module].position;
    }

    void name_classes() {
        absl::flat_hash_map<std::string, uint32_t> positions{{"", 0}};
        std::vector<uint32_t> classes;
        for (auto& [address, name] : scan_.vtable_candidates) {
            if (const MappedModule* module = module_at(scan_.modules, address);
                name.empty() && module != nullptr) {
                // A vtable may end with its header, so the byte before the address is surely in it.
                const auto symbol = symbols_in(module - scan_.modules.data()).at(address - 1 - module->bias);
                if (symbol) name = class_of_vtable_symbol(symbol->linkage_name);
            }
            const auto [known, is_new] = positions.try_emplace(name, graph_.class_names.size());
            if (is_new) graph_.class_names.push_back(name);
            classes.push_back(known->second);
        }
        graph_.classes = std::move(scan_.vtables);
        for (uint32_t& position : graph_.classes) position = classes[position];
    }

    // Replaces each word by its block and its offset in there, while both are in the cache.
    void find_targets() {
        std::array<NodeId, BlockIndex::kMaxBatch> found;
        for (size_t first = 0; first < scan_.words.size(); first += found.size()) {
            const auto batch =
                std::span(scan_.words).subspan(first, std::min(found.size(), scan_.words.size() - first));
            index_.find(batch, found);
            for (size_t i = 0; i < batch.size(); ++i) {
                const uint64_t offset =
                    found[i] == kNoBlock ? 0 : batch[i] - scan_.layout.addresses[found[i]];
                batch[i] = uint64_t{edge_offset(offset)} << 32 | found[i];
            }
        }
    }
    NodeId target_of(size_t word) const { return static_cast<NodeId>(scan_.words[word]); }
    uint32_t target_offset_of(size_t word) const { return scan_.words[word] >> 32; }

    void add_edge(NodeId target, uint32_t source_offset, uint32_t target_offset) {
        graph_.targets.push_back(target);
        graph_.source_offsets.push_back(source_offset);
        graph_.target_offsets.push_back(target_offset);
    }

    // A pointer to the start of a core may be the heap's own, or one to its first block.
    template <class Visit>
    void for_each_block_meant(NodeId target, uint32_t target_offset, Visit visit) const {
        visit(target);
        if (target_offset != 0) return;
        for (NodeId outer = index_.container_of(target);
             outer != kNoBlock && scan_.layout.addresses[outer] == scan_.layout.addresses[target];
             outer = index_.container_of(outer)) {
            visit(outer);
        }
    }

    void add_pointer(NodeId target, uint32_t source_offset, uint32_t target_offset) {
        for_each_block_meant(target, target_offset,
                             [&](NodeId block) { add_edge(block, source_offset, target_offset); });
    }

    // By block: whether a word outside it points to it. Empty if no block lies in another.
    std::vector<bool> find_referenced_containers() const {
        if (!index_.has_containers()) return {};
        std::vector<bool> referenced(blocks());
        for (size_t node = 0; node + 1 < scan_.first_words.size(); ++node) {
            for (size_t word = scan_.first_words[node]; word < scan_.first_words[node + 1]; ++word) {
                if (target_of(word) == kNoBlock) continue;
                for_each_block_meant(target_of(word), target_offset_of(word), [&](NodeId block) {
                    const bool is_inside =
                        node < blocks() &&
                        index_.extent_of(block).overlaps(index_.extent_of(static_cast<NodeId>(node)));
                    if (!is_inside) referenced[block] = true;
                });
            }
        }
        return referenced;
    }

    void add_blocks() {
        const std::vector<bool> referenced = find_referenced_containers();
        graph_.first_edges.reserve(blocks() + 1024);
        for (auto* column : {&graph_.targets, &graph_.source_offsets, &graph_.target_offsets})
            column->reserve(scan_.words.size() + 1024);
        for (NodeId block = 0; block < blocks(); ++block) {
            graph_.first_edges.push_back(edges());
            for (size_t word = scan_.first_words[block]; word < scan_.first_words[block + 1]; ++word) {
                const NodeId target = target_of(word);
                const uint32_t offset = scan_.word_offsets[word];
                if (target != kNoBlock &&
                    (target != block || is_self_reference(offset, target_offset_of(word))))
                    add_pointer(target, offset, target_offset_of(word));
            }
            // A heap may keep no pointer to a core that is full. Then its blocks are what holds it.
            if (const NodeId outer = index_.container_of(block); outer != kNoBlock && !referenced[outer])
                add_edge(outer, Snapshot::kNoOffset,
                         edge_offset(scan_.layout.addresses[block] - scan_.layout.addresses[outer]));
        }
    }

    void begin_root(Root root) {
        graph_.first_edges.push_back(edges());
        graph_.roots.push_back(std::move(root));
    }

    static Root root_of_thread(RootKind kind, const ThreadContext& thread) {
        return {.kind = kind, .thread = static_cast<ThreadId>(thread.id), .thread_name = thread.name};
    }

    // The variable that an address of the area lies in, if a symbol says.
    struct Variable {
        size_t module;
        symbols::DataSymbols::Symbol symbol;
        uint64_t address;
    };
    std::optional<Variable> variable_at(const RootArea& area, uint64_t address) {
        if (area.kind == RootKind::kVariable) {
            const uint64_t bias = scan_.modules[*area.owner].bias;
            const auto symbol = symbols_in(*area.owner).at(address - bias);
            return symbol ? std::optional(Variable{*area.owner, *symbol, bias + symbol->address})
                          : std::nullopt;
        }
        // Only the loader knows where the libraries' thread-local variables are.
        const auto executable = std::ranges::find(scan_.modules, true, &MappedModule::is_executable);
        if (area.kind != RootKind::kThreadStorage || executable == scan_.modules.end()) return std::nullopt;
        const size_t module = executable - scan_.modules.begin();
        const uint64_t start =
            executable_storage_at(scan_.threads[*area.owner].thread_pointer, executable->storage);
        if (address - start >= executable->storage.bytes) return std::nullopt;
        const auto symbol = symbols_in(module).thread_local_at(address - start);
        return symbol ? std::optional(Variable{module, *symbol, start + symbol->address}) : std::nullopt;
    }

    Root root_of(const RootArea& area, const std::optional<Variable>& variable) {
        Root root{.kind = area.kind, .name = area.name};
        if (area.kind == RootKind::kVariable) {
            root.module = position_of(*area.owner);
            root.symbol_address = area.range.begin - scan_.modules[*area.owner].bias;
        } else if (area.owner) {
            root = root_of_thread(area.kind, scan_.threads[*area.owner]);
        }
        root.address = variable ? variable->address : area.range.begin;
        if (variable) {
            root.name = symbols::demangle(symbols::without_clone_suffix(variable->symbol.linkage_name));
            root.module = position_of(variable->module);
            root.symbol_address = variable->symbol.address;
        }
        return root;
    }

    // An area becomes a root for each of its variables, and one for the rest.
    void add_area(size_t position) {
        const RootArea& area = scan_.areas[position];
        const bool is_libc =
            area.kind == RootKind::kVariable && is_libc_name(scan_.modules[*area.owner].file_name());
        const bool is_static = area.kind == RootKind::kVariable && scan_.modules.size() == 1;
        std::vector<size_t> unnamed;
        std::optional<uint64_t> current;
        const size_t node = blocks() + position;
        for (size_t word = scan_.first_words[node]; word < scan_.first_words[node + 1]; ++word) {
            const NodeId target = target_of(word);
            if (target == kNoBlock) continue;
            const uint64_t address = area.range.begin + scan_.word_offsets[word];
            const std::optional<Variable> variable = variable_at(area, address);
            // In a static program glibc's variables are the executable's, and may have no names.
            const bool may_be_glibcs =
                is_libc || (is_static && (!variable || variable->symbol.linkage_name == "main_arena"));
            if (may_be_glibcs && !scan_.layout.uses_musl &&
                is_next_chunk_header(target_offset_of(word), scan_.layout.sizes[target]))
                continue;
            if (!variable) {
                unnamed.push_back(word);
                continue;
            }
            if (std::exchange(current, variable->address) != variable->address)
                begin_root(root_of(area, variable));
            add_pointer(target, edge_offset(address - variable->address), target_offset_of(word));
        }
        if (!unnamed.empty()) begin_root(root_of(area, std::nullopt));
        for (const size_t word : unnamed)
            add_pointer(target_of(word), scan_.word_offsets[word], target_offset_of(word));
    }

    void add_registers(const ThreadContext& thread) {
        bool has_root = false;
        for (const uint64_t value : thread.registers) {
            const NodeId target = index_.find(value);
            if (target == kNoBlock) continue;
            if (!std::exchange(has_root, true)) begin_root(root_of_thread(RootKind::kRegisters, thread));
            add_pointer(target, Snapshot::kNoOffset, edge_offset(value - scan_.layout.addresses[target]));
        }
    }

    void add_loader() {
        bool has_root = false;
        for (NodeId block = 0; block < blocks(); ++block) {
            if (scan_.layout.owner_of(block) != HeapLayout::Owner::kLoader) continue;
            if (!std::exchange(has_root, true)) begin_root({.kind = RootKind::kLoader});
            add_edge(block, Snapshot::kNoOffset, 0);
        }
    }

    // Python never frees its immortal objects, and at exit it drops its pointers to many others. So a small
    // object that nothing else reaches is no leak of the program's. This root has the lowest rank.
    void add_interpreter() {
        bool has_root = false;
        for (NodeId block = 0; block < blocks(); ++block) {
            if (!scan_.layout.is_python(block)) continue;
            if (!std::exchange(has_root, true))
                begin_root({.kind = RootKind::kLoader, .name = "Python's leftover objects"});
            add_edge(block, Snapshot::kNoOffset, 0);
        }
    }

    HeapScan& scan_;
    const BlockIndex& index_;
    const DataSymbolSource& symbols_of_;
    std::vector<ModuleState> modules_;
    Snapshot graph_;
};

}  // namespace

Snapshot build_graph(std::unique_ptr<HeapScan> scan, const DataSymbolSource& symbols_of) {
    return GraphBuilder(*scan, symbols_of).build();
}

}  // namespace memreel::collector
