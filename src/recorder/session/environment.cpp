#include "recorder/session/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/sandbox/sandbox.hpp"
#include "recorder/system.hpp"
#include "ring/handshake.hpp"

namespace memreel::recorder {
namespace {

constexpr SessionAddress kNoAddress;

bool is_variable(std::string_view entry, std::string_view name) {
    return entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=';
}

// The loader can allocate before libc has set `environ`.
char** first_environment() {
    if (environ != nullptr) return environ;
    char** arguments = first_arguments();
    while (*arguments != nullptr) ++arguments;
    return arguments + 1;
}

// An address, with the text that it points to.
struct StoredAddress {
    SessionAddress address;
    std::array<char, PATH_MAX + 256> variable{};
    std::array<char, PATH_MAX + 256> recorder{};

    const SessionAddress& assign(const char* value) {
        constexpr size_t kNameBytes = sizeof ring::kSessionVariable;
        constexpr size_t kSecretAt = ring::kSocketNameBytes + 1;
        constexpr size_t kLibrariesAt = kSecretAt + ring::kSecretBytes + 1;
        const size_t size = value == nullptr ? 0 : std::strlen(value);
        if (size <= kLibrariesAt || kNameBytes + size >= variable.size()) return kNoAddress;
        std::ranges::copy(ring::kSessionVariable, variable.data());
        variable[kNameBytes - 1] = '=';
        std::memcpy(&variable[kNameBytes], value, size + 1);
        value = &variable[kNameBytes];
        const std::string_view libraries = value + kLibrariesAt;
        *std::copy(libraries.begin(), std::ranges::find(libraries, ':'), recorder.data()) = '\0';
        return address = {{value, ring::kSocketNameBytes},
                          {value + kSecretAt, ring::kSecretBytes},
                          libraries,
                          recorder.data(),
                          variable.data()};
    }
};

constinit StoredAddress inherited_address;
constinit StoredAddress attached_address;
constinit std::atomic<const SessionAddress*> replaced_address;

}  // namespace

const SessionAddress& SessionAddress::get() {
    const SessionAddress* replaced = replaced_address;
    return replaced != nullptr ? *replaced : inherited();
}

const SessionAddress& SessionAddress::inherited() {
    // The first call comes from the library's constructor at the latest.
    static const SessionAddress* const kAddress = &inherited_address.assign(
        was_loaded_late() ? nullptr : find_variable(first_environment(), ring::kSessionVariable));
    return *kAddress;
}

void SessionAddress::replace(const char* value) { replaced_address = &attached_address.assign(value); }

bool SessionAddress::recorder_is_unreadable() const {
    const long result = check_access(recorder, R_OK);
    return result == -ENOENT || result == -EACCES;
}

const char* find_variable(char* const* environment, std::string_view name) {
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (is_variable(*environment, name)) return *environment + name.size() + 1;
    }
    return nullptr;
}

FollowedEnvironment::FollowedEnvironment(char* const* environment, const Program& program)
    : original_(environment) {
    const SessionAddress& inherited = SessionAddress::inherited();
    if (address_.variable == nullptr && inherited.variable == nullptr) return;
    while (original_ != nullptr && original_[count_] != nullptr) ++count_;
    const char* session = find_variable(original_, ring::kSessionVariable);
    if (is_confined()) {
        drops_session_ = session != nullptr;
        return;
    }
    const auto is_of = [&](const SessionAddress& address) {
        return session != nullptr && address.variable != nullptr &&
               std::string_view(session).starts_with(address.socket);
    };
    const bool is_stale = &inherited != &address_ && is_of(inherited);
    // Another session is that of a memreel inside this recording, which brings its own recorder.
    if (session != nullptr && !is_stale && !is_of(address_)) return;
    if (address_.variable == nullptr && !is_stale) return;
    drops_session_ = is_stale;
    lacks_session_ = address_.variable != nullptr && !is_of(address_);

    const char* preload = find_variable(original_, ring::kPreloadVariable);
    const std::string_view given = preload != nullptr ? preload : "";
    std::string_view rest = LentRecorder::after_lent(given);
    const bool has_lent = rest.size() != given.size();
    const std::string_view present = is_stale ? inherited.libraries : address_.libraries;
    const bool has_recorder = rest.starts_with(present);
    if (has_recorder) rest.remove_prefix(std::min(rest.size(), present.size() + 1));
    const bool is_readable = address_.variable != nullptr && !address_.recorder_is_unreadable();
    if (address_.variable != nullptr && !is_readable && program.exists)
        lent_.borrow(program.path.data(), program.launch == Launch::kExec);
    changes_preload_ = is_stale || has_lent || has_recorder != is_readable || !lent_.path().empty();
    // First in the list, so that an allocator which the program preloads is behind the hooks.
    preload_ = {is_readable ? address_.libraries : lent_.path(), rest};
}

size_t FollowedEnvironment::room_needed() const {
    if (!lacks_session_ && !changes_preload_ && !drops_session_) return 0;
    const size_t text = sizeof ring::kPreloadVariable + preload_[0].size() + preload_[1].size() + 2;
    return count_ + 3 + text / sizeof(char*) + 1;
}

char** FollowedEnvironment::build(char** room) const {
    if (room_needed() == 0) return const_cast<char**>(original_);
    char** next = std::copy_if(original_, original_ + count_, room, [&](const char* entry) {
        return !(changes_preload_ && is_variable(entry, ring::kPreloadVariable)) &&
               !(drops_session_ && is_variable(entry, ring::kSessionVariable));
    });
    if (lacks_session_) *next++ = const_cast<char*>(address_.variable);
    const auto& [first, rest] = preload_;
    if (changes_preload_ && !(first.empty() && rest.empty())) {
        char* text = *next++ = reinterpret_cast<char*>(room + count_ + 3);
        const std::string_view parts[] = {ring::kPreloadVariable, "=", first,
                                          first.empty() || rest.empty() ? "" : ":", rest};
        for (const std::string_view part : parts) text = std::ranges::copy(part, text).out;
        *text = '\0';
    }
    *next = nullptr;
    return room;
}

}  // namespace memreel::recorder
