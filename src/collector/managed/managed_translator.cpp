#include "collector/managed/managed_translator.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace memreel::collector {

using ring::ManagedEvent;

ManagedHeap& ManagedTranslator::heap() {
    // A forked child has had no kRuntime, and its collections would be about the parent's objects.
    return heap_ ? *heap_ : heap_.emplace(ingest_, false);
}

void ManagedTranslator::translate_object(const RecordView& record, ThreadState& thread) {
    Site site{heap().id(), thread.stack(record.stack()), thread.scope, thread.name(),
              metadata_.class_name(record[2])};
    const auto [known, is_new] = sites_.try_emplace(site);
    if (is_new) {
        site.stack = without_glue(site.stack);
        known->second = ingest_.definitions().site(site);
    }
    heap_->allocate(record[0], record[1], known->second);
}

void ManagedTranslator::translate_event(const RecordView& record, ThreadState& thread, size_t threads) {
    switch (static_cast<ManagedEvent>(record[0])) {
        case ManagedEvent::kRuntime: return start(record);
        case ManagedEvent::kAssembly: return metadata_.describe_assembly(record);
        case ManagedEvent::kType: return metadata_.describe_type(record);
        case ManagedEvent::kMethod: return metadata_.describe_method(record);
        case ManagedEvent::kChunk:
            return place(chunks_[record[1]] = Range::sized(record[1], record[2]), FunctionId::kNone);
        case ManagedEvent::kChunkFreed: return free_chunk(record[1]);
        case ManagedEvent::kCodeEmitted:
            return place(Range::sized(record[2], record[3]), metadata_.function(record[1]));
        case ManagedEvent::kCodeReady: {
            const Code code{Range::sized(record[3], record[4]), metadata_.function(record[1])};
            place(code.range, metadata_.function(record[2]));
            loaded_.emplace(code.range.begin, code);
            return note(NoteKind::kCodeLoad, code);
        }
        case ManagedEvent::kMoves:
            for (size_t field = 1; field < record.fields(); field += 2)
                heap().move(record[field], record[field + 1]);
            return;
        case ManagedEvent::kSurvivors:
            for (size_t field = 1; field < record.fields(); ++field) heap().survive(record[field]);
            return;
        case ManagedEvent::kCollection: return collect(record, thread.stack(record.stack()), threads);
    }
    throw_overwritten();
}

// Mono reports no chunk while it starts up, which is when it makes its first trampolines.
void ManagedTranslator::code_was_mapped(Range range) {
    if (stubs_ != ModuleId::kNone && chunks_.empty()) place(range, FunctionId::kNone);
}

void ManagedTranslator::finish(bool was_wanted) {
    const auto is_mono = [&](const Module& module) {
        const std::string name = std::filesystem::path(module.path).filename();
        // `mono` itself always loads a module that is wanted, if it gets as far as running code.
        return name.starts_with("libmono") ? name.find("-2.0.so") != std::string::npos
                                           : !was_wanted && name.starts_with("mono-");
    };
    if (stubs_ != ModuleId::kNone || std::ranges::none_of(ingest_.definitions().modules(), is_mono)) return;
    ingest_.write_caveat(was_wanted ? "Managed code was not recorded: the host must call "
                                      "mono_profiler_load(\"memreel\") before mono_jit_init."
                                    : "Managed code was not recorded, because of --no-mono.");
}

ModuleId ManagedTranslator::module_at(uint64_t address) {
    const std::optional<FrameId> frame = code_.frame_at(address + 1);
    return frame ? ingest_.definitions().catalog()[*frame].module : ModuleId::kNone;
}

// A module is announced by the first stack that runs through it. This record's may not reach Mono.
void ManagedTranslator::start(const RecordView& record) {
    runtime_address_ = record[1];
    profiler_ = module_at(record[2]);
    stubs_ = ingest_.definitions().module({.path = "[trampolines]", .kind = ModuleKind::kManaged});
    is_sampled_ = record[4] != 0;
    const auto support = static_cast<ring::ManagedHeapSupport>(record[3]);
    if (support != ring::ManagedHeapSupport::kNone && !heap_)
        heap_.emplace(ingest_, support == ring::ManagedHeapSupport::kFull);
}

void ManagedTranslator::collect(const RecordView& record, StackId stack, size_t threads) {
    const uint64_t unknown =
        heap().collect(record[1], static_cast<ring::Survey>(record[2]), without_glue(stack));
    // Each thread may have been stopped between an allocation and its record.
    if (is_sampled_ || unknown <= threads || std::exchange(has_missed_objects_, true)) return;
    ingest_.write_caveat(
        fmt::format("The managed heap is incomplete: a collection found {} live objects whose allocation or "
                    "move Mono had not reported.",
                    unknown));
}

void ManagedTranslator::place(Range range, FunctionId function) {
    const ModuleId module =
        function == FunctionId::kNone ? stubs_ : metadata_.code().assembly_of(function).module;
    code_.add_generated(range, ingest_.definitions().frame(module, index_of(function)));
}

void ManagedTranslator::note(NoteKind kind, const Code& code) {
    ingest_.note({.kind = kind,
                  .address = code.range.begin,
                  .size = code.range.size(),
                  .value = index_of(code.function),
                  .text = metadata_.code()[code.function].full_name});
}

void ManagedTranslator::free_chunk(uint64_t address) {
    const auto chunk = chunks_.extract(address);
    if (chunk.empty()) return;
    const Range range = chunk.mapped();
    code_.remove_generated(range);
    for (auto at = loaded_.lower_bound(range.begin); at != loaded_.end() && at->first < range.end;
         at = loaded_.erase(at))
        note(NoteKind::kCodeUnload, at->second);
}

bool ManagedTranslator::is_allocation_glue(FrameId id) const {
    const auto [module, offset] = ingest_.definitions().catalog()[id];
    if (module == ModuleId::kNone) return false;
    if (module == runtime_ || module == profiler_ || module == stubs_) return true;
    if (ingest_.definitions().modules()[index_of(module)].kind != ModuleKind::kManaged) return false;
    const std::string& name = metadata_.code()[static_cast<FunctionId>(offset)].full_name;
    return name.starts_with("(wrapper alloc)") || name.starts_with("(wrapper managed-to-native)");
}

// The stack of the method that said `new`. A host keeps the function of Mono that it called, unless Mono is
// part of the executable and the two cannot be told apart.
StackId ManagedTranslator::without_glue(StackId stack) {
    if (runtime_ == ModuleId::kNone) runtime_ = module_at(runtime_address_);
    const Catalog& catalog = ingest_.definitions().catalog();
    const std::vector<Module>& modules = ingest_.definitions().modules();
    const auto module_of = [&](StackId at) { return catalog[catalog[at].frame].module; };
    while (stack != StackId::kEmpty && module_of(stack) == profiler_) stack = catalog[stack].caller;
    StackId caller = stack;
    StackId entry = stack;
    while (caller != StackId::kEmpty && is_allocation_glue(catalog[caller].frame))
        entry = std::exchange(caller, catalog[caller].caller);
    if (modules[index_of(module_of(caller))].kind == ModuleKind::kManaged) return caller;
    return modules[index_of(runtime_)].path.find(".so") != std::string::npos ? entry : stack;
}

}  // namespace memreel::collector
