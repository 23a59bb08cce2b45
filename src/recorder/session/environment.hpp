#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "recorder/session/channel/lent_recorder.hpp"

namespace memreel::recorder {

// What leads a process to the collector. Read once, as the program may clear its environment.
struct SessionAddress {
    std::string_view socket;
    std::string_view secret;
    std::string_view libraries;
    const char* recorder = nullptr;  // the first of the libraries
    const char* variable = nullptr;  // the whole NAME=VALUE; null outside a recording

    static const SessionAddress& get();
    // The one in the environment that the process started with. An attach or a detach makes it stale.
    static const SessionAddress& inherited();
    // Takes a value of MEMREEL_SESSION in its place, or null to leave the recording.
    static void replace(const char* value);

    // As after a change of user or of root folder.
    bool recorder_is_unreadable() const;
};

// The value of a variable, or null. Some programs replace getenv with their own.
const char* find_variable(char* const* environment, std::string_view name);

// Whether a program replaces the calling process, or runs beside it.
enum class Launch : bool { kExec, kSpawn };

// A program that is about to be run.
struct Program {
    Launch launch{};
    bool exists = false;
    std::array<char, ring::kMaxProgramPathBytes> path{};  // empty if it is known by a descriptor
};

// An environment for exec, with whatever it lacks for the new image to be recorded too, unless a sandbox
// would kill that image for it. In place of a recorder that cannot be read it has a lent one or none, or the
// loader would complain. The caller supplies the room, on its stack: what a vfork child maps would stay in
// its parent.
class FollowedEnvironment {
public:
    FollowedEnvironment(char* const* environment, const Program& program);

    // The program has not been run.
    void cancel() { lent_.give_back(); }

    // In pointers; 0 if the environment can stay as it is.
    size_t room_needed() const;
    char** build(char** room) const;

private:
    const SessionAddress& address_ = SessionAddress::get();
    char* const* original_;
    size_t count_ = 0;
    LentRecorder lent_;
    std::array<std::string_view, 2> preload_;  // what goes first, and the rest
    bool lacks_session_ = false;
    bool changes_preload_ = false;
    bool drops_session_ = false;
};

}  // namespace memreel::recorder
