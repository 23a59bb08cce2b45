#include "recorder/unwind/fallbacks/debug_frames.hpp"

#include <algorithm>
#include <span>

#include "recorder/session/session.hpp"

namespace memreel::recorder {

const DebugFrames::Known* DebugFrames::find(const ModuleLocation& module) const {
    for (const Known& known : std::span(known_.data(), count_.load())) {
        if (known.map == module.map && known.extent.begin == module.extent.begin) return &known;
    }
    return nullptr;
}

// The first answer gives the size of the table, and the second puts it in shared memory.
const DebugFrames::Known* DebugFrames::fetch(const ModuleLocation& module) {
    const MutexLock lock(mutex_);
    if (const Known* known = find(module)) return known;
    if (count_ == known_.size()) return nullptr;
    Known& known = known_[count_];
    known.extent = module.extent;
    const ring::CodeMailbox::Answer answer =
        session.code_requests.ask({module.extent.begin}).value_or(ring::CodeMailbox::Answer{});
    known.keeps_frame_pointers = answer.keeps_frame_pointers;
    if (const uint64_t bytes = answer.table_bytes; bytes != 0) {
        const Arena::Piece room = Session::channel().memory().take(bytes, Demand::kOptional);
        if (room.address != nullptr && session.code_requests.ask({module.extent.begin, room.offset, bytes})) {
            known.table = static_cast<const uint8_t*>(room.address);
            known.table_bytes = bytes;
        }
    }
    known.map = module.map;
    ++count_;
    return &known;
}

bool DebugFrames::find_row(const ModuleLocation& module, uint64_t return_address, CallFrameTable& table) {
    const Known* known = find(module);
    // Any other address is no frame's, and not worth the wait.
    if (known == nullptr && follows_call(return_address)) known = fetch(module);
    if (known == nullptr || known->table == nullptr) return false;

    const uint8_t* const end = known->table + known->table_bytes;
    DwarfReader in(known->table, end);
    const auto count = in.fixed<uint64_t>();
    if (count > in.remaining() / sizeof(ring::FrameTableEntry)) return false;
    const std::span entries(reinterpret_cast<const ring::FrameTableEntry*>(in.position()), count);
    const uint64_t address = return_address - 1 - module.map->l_addr;
    const auto after = std::ranges::upper_bound(entries, address, {}, &ring::FrameTableEntry::function);
    return after != entries.begin() &&
           table.find_in(address, known->table + after[-1].offset, known->table, end);
}

bool DebugFrames::keeps_frame_pointers(const ModuleLocation& module) const {
    const Known* known = find(module);
    return known != nullptr && known->keeps_frame_pointers;
}

void DebugFrames::sweep() {
    for (Known& known : std::span(known_.data(), count_.load())) {
        const link_map* map = known.map;
        if (map != nullptr && !is_still_in_module(known.extent.begin, map, known.extent)) known.map = nullptr;
    }
}

}  // namespace memreel::recorder
