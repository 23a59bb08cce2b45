#include "store/sections/symbol_batch.hpp"

#include <absl/container/flat_hash_map.h>

#include "store/sections/column.hpp"

// The first part of a symbols section lists the modules' problems. Each later part holds frames, and builds a
// table of names of its own: a name is stored as an index, followed by its text if the index is new.

namespace memreel::store {
namespace {

// Demangled names can reach megabytes, and no one reads that far.
constexpr size_t kMaxNameBytes = 16 << 10;
constexpr size_t kMaxInlineDepth = 400;

}  // namespace

void write_symbols(SectionFile& file, const SymbolBatch& batch) {
    SectionWriter<SectionKind::kSymbols> section(file);
    section.write_part(to_bytes(batch.problems));

    ByteWriter out;
    absl::flat_hash_map<std::string_view, size_t> names;
    const auto put_name = [&](std::string_view name) {
        const auto [found, added] = names.try_emplace(name, names.size());
        out.put(found->second);
        if (added) out.put(name.substr(0, kMaxNameBytes));
    };
    for (const auto& [frame, chain] : batch.frames) {
        const auto kept = std::span(chain).first(std::min(chain.size(), kMaxInlineDepth));
        out.put(frame, kept.size());
        for (const SourceLocation& location : kept) {
            put_name(location.function);
            put_name(location.file);
            out.put(location.line);
        }
        if (out.size() >= kDefaultPartBytes || &frame == &batch.frames.back().first) {
            section.write_part(out.take());
            names.clear();
        }
    }
    section.close();
}

SymbolBatch read_symbols(SectionReader<SectionKind::kSymbols> reader) {
    SymbolBatch batch;
    ColumnReader(reader.read_part()).get(batch.problems);
    while (!reader.done()) {
        ColumnReader in(reader.read_part());
        std::vector<std::string_view> names;
        const auto name = [&] {
            const uint64_t index = in.varint();
            if (index == names.size()) in.get(names.emplace_back());
            if (index >= names.size() || names[index].size() > kMaxNameBytes) ByteReader::malformed();
            return std::string(names[index]);
        };
        while (!in.done()) {
            InlineChain& chain = batch.frames.emplace_back(in.read<FrameId>(), InlineChain()).second;
            const uint64_t depth = in.varint();
            if (depth > kMaxInlineDepth) ByteReader::malformed();
            while (chain.size() < depth) chain.push_back({name(), name(), in.read<uint32_t>()});
        }
    }
    return batch;
}

}  // namespace memreel::store
