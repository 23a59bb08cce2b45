#pragma once

// The stored form of the model's plain structs: their members, in the order in which they are written.
// Changing one changes the file format.

#include "model/catalog.hpp"
#include "model/note.hpp"
#include "model/process.hpp"
#include "store/file/bytes.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<Process> =
    std::tuple(&Process::command, &Process::executable, &Process::platform, &Process::ticks_per_second,
               &Process::start_unix_microseconds, &Process::pid, &Process::parent_pid, &Process::start,
               &Process::recording, &Process::start_ticks, &Process::parent_trace, &Process::parent_events,
               &Process::inherited_bytes, &Process::sample_gap, &Process::free_stacks, &Process::properties);

template <>
inline constexpr auto kLayout<Ending> = std::tuple(&Ending::kind, &Ending::status, &Ending::time,
                                                   &Ending::lost_events, &Ending::stalled);

template <>
inline constexpr auto kLayout<Module> = std::tuple(&Module::path, &Module::build_id, &Module::base,
                                                   &Module::size, &Module::kind);

template <>
inline constexpr auto kLayout<Frame> = std::tuple(&Frame::module, &Frame::offset);

template <>
inline constexpr auto kLayout<ScopeNode> = std::tuple(&ScopeNode::outer, &ScopeNode::kind, &ScopeNode::text);

template <>
inline constexpr auto kLayout<Heap> = std::tuple(&Heap::name, &Heap::kind);

template <>
inline constexpr auto kLayout<Note> = std::tuple(&Note::kind, &Note::step, &Note::event, &Note::time,
                                                 &Note::thread, &Note::heap, &Note::stack, &Note::address,
                                                 &Note::size, &Note::value, &Note::count, &Note::text);

}  // namespace memreel::store
