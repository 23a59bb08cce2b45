#include "memtrace/replay.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace memreel::memtrace {
namespace {

ModuleKind module_kind_of(std::string_view platform) {
    const bool elf = platform == "Linux" || platform == "FreeBSD" || platform == "Orbis";
    return elf ? ModuleKind::kElf : ModuleKind::kPe;
}

std::string scope_kind_name(uint64_t kind) {
    if (kind == kAssetScope) return "asset";
    return kind == kComponentScope ? "component" : fmt::format("{}{}", kOtherScopePrefix, kind);
}

}  // namespace

Replay::Replay(std::unique_ptr<store::Sink> sink, const Process& process)
    : ingest_(std::move(sink), process), module_kind_(module_kind_of(process.platform)) {}

FrameId Replay::frame(uint64_t address) {
    const auto* const found = module_bases_.containing(address);
    if (found == nullptr) return ingest_.definitions().frame(ModuleId::kNone, address);
    return ingest_.definitions().frame(found->value.first, address - found->value.second);
}

StackId Replay::stack(std::span<const uint64_t> innermost_first) {
    StackId stack = StackId::kEmpty;
    for (auto address = innermost_first.rbegin(); address != innermost_first.rend(); ++address)
        stack = ingest_.definitions().stack(stack, frame(*address));
    return stack;
}

ScopeId Replay::scope(uint64_t kind, StringId text) {
    if (kind == kNoScope) return ScopeId::kNone;
    ScopeId& scope = scopes_[{kind, text}];
    if (scope == ScopeId::kNone) {
        CatalogBuilder& definitions = ingest_.definitions();
        scope = definitions.scope({}, scope_kind_name(kind), std::string(definitions.catalog()[text]));
    }
    return scope;
}

void Replay::apply(const Event& event, Resolved resolved) {
    ingest_.at(event.ticks, ThreadId::kUnknown);
    if (event.code == Code::kHeapFree) return heaps_.free(event, resolved.stack);
    if (event.code == Code::kHeapAllocate)
        return heaps_.allocate(event, resolved.stack, scope(event.scope_kind, resolved.scope_text));
    apply_rare(event, resolved);
}

void Replay::apply_rare(const Event& event, Resolved resolved) {
    const StackId stack = resolved.stack;
    // Copy the name, since adding definitions may move the catalog's strings.
    std::string name = ingest_.definitions().catalog()[resolved.name];
    switch (event.code) {
        case Code::kHeapReallocate:
            return heaps_.reallocate(event, stack, scope(event.scope_kind, resolved.scope_text));
        case Code::kMark: return mark(std::move(name), stack);
        case Code::kAddressAllocate: {
            const Site site{ingest_.address_space(), stack, scope(event.scope_kind, resolved.scope_text)};
            return ingest_.reserve(event.address, event.size, name, ingest_.definitions().site(site));
        }
        case Code::kAddressFree: return ingest_.unreserve(event.address, stack);
        case Code::kVirtualCommit: return ingest_.commit(event.address, event.size, stack);
        case Code::kVirtualDecommit: return ingest_.decommit(event.address, event.size, stack);
        case Code::kHeapCreate: return heaps_.create(event.heap, name, stack);
        case Code::kHeapDestroy: return heaps_.destroy(event.heap, stack);
        case Code::kHeapAddCore:
        case Code::kHeapRemoveCore: return heaps_.change_core(event, stack);
        default: return;
    }
}

void Replay::set_modules(std::span<const LoadedModule> modules, StackId stack) {
    std::vector<Placement> loaded;
    module_bases_ = {};
    for (const auto& [path, base, size] : modules) {
        const ModuleId id = ingest_.definitions().module({path, {}, base, size, module_kind_});
        loaded.emplace_back(id, base, size);
        module_bases_.assign(Range::sized(base, size), {id, base});
    }
    std::ranges::sort(loaded);

    const auto note_those = [&](NoteKind kind, const auto& in, const auto& not_in) {
        std::vector<Placement> changed;
        std::ranges::set_difference(in, not_in, std::back_inserter(changed));
        for (const auto& [id, base, size] : changed)
            ingest_.note({kind, {}, stack, base, size, index_of(id)});
    };
    note_those(NoteKind::kModuleUnload, loaded_, loaded);
    note_those(NoteKind::kModuleLoad, loaded, loaded_);
    loaded_ = std::move(loaded);
}

void Replay::mark(std::string name, StackId stack) {
    ingest_.note({.kind = NoteKind::kMark, .stack = stack, .text = std::move(name)});
}

void Replay::caveat(std::string text) {
    ingest_.write_caveat(text);
    caveats_.push_back(std::move(text));
}

ImportResult Replay::finish(EndKind kind, Ticks time) {
    if (const uint64_t failed = heaps_.failed_allocations(); failed != 0)
        caveat(fmt::format("allocations that failed in the client made no block: {}", failed));
    ingest_.end({.kind = kind, .time = time});
    return {ingest_.events(), ingest_.finish(), kind != EndKind::kStopped, caveats_};
}

}  // namespace memreel::memtrace
