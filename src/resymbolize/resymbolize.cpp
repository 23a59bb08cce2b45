#include "resymbolize/resymbolize.hpp"

#include <algorithm>

#include "memtrace/stream/client_executable.hpp"
#include "memtrace/stream/protocol.hpp"
#include "symbols/distribution/packages.hpp"
#include "symbols/pe/pe_symbols.hpp"

namespace memreel::resymbolize {
namespace {

InlineChain stored_chain(const store::FrameConverter& frames, FrameId frame) {
    InlineChain chain;
    if (!frames.has_symbol(frame)) return chain;
    for (const store::Location& location : frames.locations(frame)) {
        chain.push_back({frames[location.function], frames[location.file], location.line});
    }
    return chain;
}

int detail_of(const InlineChain& chain) { return chain.empty() ? 0 : chain.back().file.empty() ? 1 : 2; }

void offer(const store::Trace& trace, FrameId frame, InlineChain chain, ModuleOutcome& outcome,
           store::SymbolBatch& batch) {
    const InlineChain stored = stored_chain(trace.frames(), frame);
    if (chain == stored || detail_of(chain) < detail_of(stored)) return;
    ++outcome.changed;
    outcome.named += stored.empty() ? 1 : 0;
    batch.frames.emplace_back(frame, std::move(chain));
}

// A frame, with an address inside its call: the return address lies just past it.
struct Call {
    FrameId frame;
    uint64_t address;
};

// A MemTrace client may list a module up to ten seconds after the module's first frames. The trace has those
// as bare addresses, so they are matched to their modules here.
std::vector<std::vector<Call>> calls_by_module(const store::Trace& trace) {
    std::vector<std::vector<Call>> by_module(std::max<size_t>(trace.frames().modules().size(), 1));
    RangeMap<Frame> bases;
    if (trace.process().start == StartKind::kImport) {
        trace.for_each_note({NoteKind::kModuleLoad}, [&](const Note& load) {
            bases.assign(Range::sized(load.address, load.size),
                         {static_cast<ModuleId>(load.value), load.address});
        });
    }
    const std::vector<Frame>& frames = trace.catalog().frames;
    for (size_t id = index_of(FrameId::kFirstReal); id < frames.size(); ++id) {
        Frame frame = frames[id];
        if (const auto* base = bases.containing(frame.offset);
            base != nullptr && frame.module == ModuleId::kNone)
            frame = {base->value.module, frame.offset - base->value.offset};
        if (index_of(frame.module) < by_module.size())
            by_module[index_of(frame.module)].push_back({static_cast<FrameId>(id), frame.offset - 1});
    }
    return by_module;
}

struct Resolver {
    void resolve_elf(const symbols::ModuleQuery& query, uint64_t load_bias = 0) const {
        symbols::ModuleSymbols symbols(query, search);
        resolve_with(symbols, load_bias);
        if (symbols.quality() != symbols::SymbolQuality::kLines)
            outcome.package = symbols::debug_package_of(query);
    }

    void resolve_with(symbols::ModuleSymbols& symbols, uint64_t load_bias = 0) const {
        for (const auto [frame, address] : calls)
            offer(trace, frame, symbols.resolve(address - load_bias), outcome, batch);
        outcome.problem = symbols.problem();
        outcome.refused_build_id = symbols.refused_build_id();
    }

    void resolve_windows(const Module& module) const {
        const symbols::PeFiles files = symbols::find_pe_files(module.path, module.size, search);
        outcome.problem = files.problem;
        outcome.refused_build_id = files.refused_pdb;
        std::vector<uint64_t> addresses;
        for (const Call& call : calls) addresses.push_back(call.address);
        try {
            std::vector<InlineChain> chains = symbols::resolve_pe(files, addresses);
            for (size_t call = 0; call < calls.size(); ++call)
                offer(trace, calls[call].frame, std::move(chains[call]), outcome, batch);
            outcome.doubtful = !files.problem.empty();
        } catch (const Error& cause) {
            outcome.problem = cause.what();
        }
    }

    void resolve_anchored(uint64_t anchor, const std::optional<std::string>& given) const {
        memtrace::ClientExecutable executable;
        try {
            executable = given ? memtrace::place_executable(*given, anchor)
                               : memtrace::find_executable(search.folders, anchor);
        } catch (const Error& cause) {
            if (given) throw;
            outcome.problem = cause.what();
            return;
        }
        resolve_elf({executable.path}, executable.load_bias);
        outcome.name = executable.path;
        if (outcome.problem.empty() && outcome.named < outcome.frames)
            outcome.problem =
                "the client does not say where its shared libraries are, so their frames have no names";
    }

    const store::Trace& trace;
    const symbols::SymbolSearch& search;
    std::span<const Call> calls;
    ModuleOutcome& outcome;
    store::SymbolBatch& batch;
};

}  // namespace

Resymbolized resolve_again(const store::Trace& trace, const symbols::SymbolSearch& search,
                           const std::optional<std::string>& executable, const query::Progress& progress) {
    const store::FrameConverter& known = trace.frames();
    const memtrace::Client client = memtrace::Client::of(trace.process());
    const bool anchored = client.anchor != 0 && client.platform != "Windows" && client.platform != "Durango";
    if (executable && !anchored) {
        throw Error(
            "--executable is for traces of MemTrace's Unix clients, which have an anchor address; for {} use "
            "--symbols or --remap",
            trace.path());
    }

    Resymbolized result;
    size_t done = 0;
    const std::vector<std::vector<Call>> by_module = calls_by_module(trace);
    for (size_t index = anchored ? 0 : 1; index < by_module.size(); ++index) {
        const auto id = static_cast<ModuleId>(index);
        const std::vector<Call>& calls = by_module[index];
        const ModuleKind kind = index != 0 ? known.modules()[index].kind : ModuleKind::kElf;
        if (calls.empty() || (kind != ModuleKind::kElf && kind != ModuleKind::kPe)) continue;
        ModuleOutcome& outcome =
            result.modules.emplace_back(ModuleOutcome{known.module_name(id), calls.size()});
        for (const Call& call : calls) outcome.named += known.has_symbol(call.frame) ? 1 : 0;
        const Resolver resolver{trace, search, calls, outcome, result.batch};
        if (id == ModuleId::kNone) {
            resolver.resolve_anchored(client.anchor, executable);
        } else if (const Module& module = known.modules()[index]; module.kind == ModuleKind::kElf) {
            resolver.resolve_elf({module.path, module.build_id});
        } else {
            resolver.resolve_windows(module);
        }
        if (outcome.changed > 0) result.batch.problems.emplace_back(id, outcome.problem);
        query::report_progress(progress, done += calls.size(), trace.catalog().frames.size());
    }
    return result;
}

store::SymbolBatch resolve_missing(const store::Trace& trace, const symbols::SymbolSearch& search) {
    store::SymbolBatch batch;
    const std::vector<std::vector<Call>> by_module = calls_by_module(trace);
    for (size_t index = 1; index < by_module.size(); ++index) {
        const Module& module = trace.frames().modules()[index];
        const auto has_line = [&](const Call& call) {
            return trace.frames().locations(call.frame).back().file != store::NameId::kNone;
        };
        const std::vector<Call>& calls = by_module[index];
        if (module.kind != ModuleKind::kElf || calls.empty() || std::ranges::any_of(calls, has_line))
            continue;
        symbols::ModuleSymbols symbols({module.path, module.build_id}, search);
        if (symbols.quality() != symbols::SymbolQuality::kLines) continue;
        ModuleOutcome outcome;
        Resolver{trace, search, calls, outcome, batch}.resolve_with(symbols);
        if (outcome.changed > 0) batch.problems.emplace_back(static_cast<ModuleId>(index), outcome.problem);
    }
    return batch;
}

}  // namespace memreel::resymbolize
