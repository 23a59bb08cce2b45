#include "collector/attach/entry_hooks.hpp"

#include <cstring>

namespace memreel::collector {
namespace {

static_assert(ring::kEntrySlotBytes == kPatchSlotBytes);

std::string_view name_of_hook(const ring::EntryHook& hook) {
    return {hook.name.data(), strnlen(hook.name.data(), hook.name.size())};
}

}  // namespace

EntryHooks::EntryHooks(const Target& target, uint64_t state)
    : target_(target),
      table_(state + offsetof(ring::AttachState, hooks)),
      activity_offset_(target.memory.get<uint64_t>(state + offsetof(ring::AttachState, activity_offset))),
      gap_offset_(target.memory.get<uint64_t>(state + offsetof(ring::AttachState, gap_offset))),
      hooks_(std::min(target.memory.get<uint64_t>(state + offsetof(ring::AttachState, hook_count)),
                      ring::kMaxEntryHooks)) {
    target.memory.read_all(table_, hooks_.data(), hooks_.size() * sizeof(ring::EntryHook));
}

bool EntryHooks::is_patched(const ring::EntryHook& hook) const {
    const ring::EntryHook::Note& note = hook.note;
    decltype(note.patched) present{};
    if (note.size == 0 || note.size > present.size()) return false;
    // Its library may have been unloaded. But a patch that is missed would be patched over, or left behind.
    if (target_.memory.read(note.address, present.data(), note.size) != note.size &&
        target_.has_code_at(note.address))
        target_.memory.read_all(note.address, present.data(), note.size);
    return present == note.patched;
}

EntryPatch EntryHooks::plan(const ring::EntryHook& hook, const std::vector<uint64_t>& unmovable) const {
    if (hook.slot == 0) throw Error("there is no room for a trampoline near it");
    EntryPatch patch = plan_entry_patch({.function = hook.function,
                                         .size = hook.size,
                                         .slot = hook.slot,
                                         .hook = hook.entrance,
                                         .has_shadow_stack = target_.has_shadow_stack},
                                        [&](uint64_t address, std::span<uint8_t> out) {
                                            return target_.memory.read(address, out.data(), out.size());
                                        });
    if (patch.undo.size() != 1 || patch.undo[0].bytes.size() > hook.note.patched.size())
        throw Error("its patch could not be undone");
    if (std::ranges::any_of(unmovable, [&](uint64_t address) { return patch.moved(address) != address; }))
        throw Error("a signal has interrupted a thread in its first instructions");
    return patch;
}

void EntryHooks::note(size_t index, const EntryPatch& patch) {
    ring::EntryHook& hook = hooks_[index];
    const CodeWrite& undo = patch.undo.front();
    hook.note = {undo.address, undo.bytes.size()};
    std::ranges::copy(undo.bytes, hook.note.unpatched.begin());
    std::copy_n(patch.writes.back().bytes.begin(), undo.bytes.size(), hook.note.patched.begin());
    hook.original = patch.original;
    const uint64_t entry = table_ + index * sizeof hook;
    target_.memory.put(entry + offsetof(ring::EntryHook, original), hook.original);
    target_.memory.put(entry + offsetof(ring::EntryHook, note), hook.note);
}

// The program is sound after each write, in case memreel dies before the next.
std::vector<std::string> EntryHooks::patch(const std::function<void(const EntryPatch&)>& move_threads,
                                           const std::vector<uint64_t>& unmovable) {
    std::vector<std::string> failures;
    std::vector<std::pair<size_t, EntryPatch>> patches;
    for (size_t index = 0; index < hooks_.size(); ++index) {
        const std::string_view name = name_of_hook(hooks_[index]);
        try {
            if (!is_patched(hooks_[index])) patches.emplace_back(index, plan(hooks_[index], unmovable));
        } catch (const Error& error) {
            if (name == "malloc" || name == "free")
                throw Error("its {} cannot be hooked: {}", name, error.what());
            failures.push_back(fmt::format("{} ({})", name, error.what()));
        }
    }
    const auto write = [&](const CodeWrite& code) {
        target_.memory.write(code.address, code.bytes.data(), code.bytes.size());
    };
    for (const auto& [index, planned] : patches) {
        write(planned.trampoline);
        note(index, planned);
        if (!planned.moves.empty()) move_threads(planned);
        std::ranges::for_each(planned.writes, write);
    }
    return failures;
}

void EntryHooks::unpatch() const {
    for (const ring::EntryHook& hook : hooks_) {
        if (is_patched(hook))
            target_.memory.write(hook.note.address, hook.note.unpatched.data(), hook.note.size);
    }
}

}  // namespace memreel::collector
