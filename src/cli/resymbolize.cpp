#include "cli/resymbolize.hpp"

#include <algorithm>

namespace memreel::cli {
namespace {

InlineChain stored_chain(const FrameConverter& frames, FrameId frame) {
    InlineChain chain;
    if (!frames.has_symbol(frame)) return chain;
    for (const Location& location : frames.locations(frame)) {
        chain.push_back({frames[location.function], frames[location.file], location.line});
    }
    return chain;
}

int detail_of(const InlineChain& chain) { return chain.empty() ? 0 : chain.back().file.empty() ? 1 : 2; }

void offer(const Trace& trace, FrameId frame, InlineChain chain, ModuleOutcome& outcome, SymbolBatch& batch) {
    const InlineChain stored = stored_chain(trace.frames(), frame);
    if (chain == stored || detail_of(chain) < detail_of(stored)) return;
    ++outcome.changed;
    outcome.named += stored.empty() ? 1 : 0;
    batch.frames.emplace_back(frame, std::move(chain));
}

void resolve_elf(const Trace& trace, std::span<const FrameId> frames, const SymbolSearch& search,
                 ModuleOutcome& outcome, SymbolBatch& batch) {
    const Module& module = trace.frames().modules()[index_of(outcome.module)];
    ModuleSymbols symbols({module.path, module.build_id}, search);
    for (const FrameId frame : frames) {
        // A return address lies just past its call.
        offer(trace, frame, symbols.resolve(trace.catalog()[frame].offset - 1), outcome, batch);
    }
    outcome.problem = symbols.problem();
    outcome.refused_build_id = symbols.refused_build_id();
}

}  // namespace

Resymbolized resymbolize(const Trace& trace, const SymbolSearch& search, const Progress& progress) {
    const FrameConverter& known = trace.frames();
    const std::vector<Frame>& all_frames = trace.catalog().frames;
    std::vector<std::vector<FrameId>> by_module(known.modules().size());
    for (size_t frame = 0; frame < all_frames.size(); ++frame) {
        const size_t module = index_of(all_frames[frame].module);
        if (module < by_module.size()) by_module[module].push_back(static_cast<FrameId>(frame));
    }

    Resymbolized result;
    size_t done = 0;
    for (size_t module = 1; module < by_module.size(); ++module) {
        const std::vector<FrameId>& frames = by_module[module];
        const ModuleKind kind = known.modules()[module].kind;
        if (frames.empty() || kind == ModuleKind::kGeneratedCode) continue;
        ModuleOutcome& outcome =
            result.modules.emplace_back(ModuleOutcome{static_cast<ModuleId>(module), frames.size()});
        for (const FrameId frame : frames) outcome.named += known.has_symbol(frame) ? 1 : 0;
        if (kind == ModuleKind::kElf) {
            resolve_elf(trace, frames, search, outcome, result.batch);
        } else {
            outcome.problem = "only ELF files are read";
        }
        if (outcome.changed > 0) result.batch.problems.emplace_back(outcome.module, outcome.problem);
        report_progress(progress, done += frames.size(), all_frames.size());
    }
    return result;
}

}  // namespace memreel::cli
