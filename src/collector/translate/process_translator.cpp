// The Translator's handling of stacks, threads, modules, fork and exec.

#include "collector/translate/translator.hpp"

namespace memreel::collector {
namespace {

using ring::Kind;

LoadedModule module_of(const RecordView& record) {
    size_t field = 4;
    LoadedModule loaded{.range = {record[1], record[2]}, .is_executable = record[3] != 0};
    if (loaded.range.empty()) throw_overwritten();
    loaded.module.build_id = record.take_text(field);
    loaded.module.path = record.take_text(field);
    loaded.module.base = record[0];
    loaded.module.size = loaded.range.end - loaded.module.base;
    return loaded;
}

}  // namespace

void Translator::translate_process(const RecordView& record) {
    Thread& thread = threads_[record.ring];
    CatalogBuilder& definitions = ingest_.definitions();
    const auto name_thread = [&](NoteKind kind, const std::string& name) {
        thread.rename(definitions.string(name));
        ingest_.note({.kind = kind, .text = name});
    };
    switch (record.kind) {
        case Kind::kStack: return thread.define_stack(record, code_, definitions);
        case Kind::kThreadStart:
            thread.start(static_cast<ThreadId>(record[0]), std::exchange(inherited_scope_, {}));
            stamp(record);
            if (record[1] != 0) landmarks_.thread_pointers.insert(record[1]);
            return name_thread(NoteKind::kThreadStart, record.text(2));
        case Kind::kThreadName: return name_thread(NoteKind::kThreadName, record.text(0));
        case Kind::kModuleLoad: return code_.load(module_of(record));
        case Kind::kModuleUnload: return code_.unload(record[0]);
        case Kind::kFork:
            ingest_.note({.kind = NoteKind::kFork, .value = record[0]});
            return listener_.forked(record[0], fork_point(thread));
        case Kind::kExec:
            ingest_.note({.kind = NoteKind::kExec, .text = record.text(1)});
            return listener_.runs_program(record.text(1), static_cast<ring::SkipReason>(record[0]));
        case Kind::kCaveat: return ingest_.write_caveat(record.text(0));
        default: throw_overwritten();
    }
}

ForkPoint Translator::fork_point(const Thread& thread) {
    ForkPoint point{ingest_.events(), inherited_bytes_ + ingest_.live_bytes(), landmarks_};
    for (const auto& [handle, named] : heaps_) point.heap_names[handle] = named.name;
    const Catalog& catalog = ingest_.definitions().catalog();
    for (ScopeId scope = thread.scope; scope != ScopeId::kNone; scope = catalog[scope].outer) {
        point.scopes.emplace_back(catalog[catalog[scope].kind], catalog[catalog[scope].text]);
    }
    std::ranges::reverse(point.scopes);
    return point;
}

}  // namespace memreel::collector
