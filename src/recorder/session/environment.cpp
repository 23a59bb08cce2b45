#include "recorder/session/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "recorder/sandbox/sandbox.hpp"
#include "recorder/system.hpp"
#include "ring/handshake.hpp"

extern "C" void* __libc_stack_end;

namespace memreel::recorder {
namespace {

bool is_variable(std::string_view entry, std::string_view name) {
    return entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=';
}

// The loader can allocate before libc has set `environ`.
char** first_environment() {
    if (environ != nullptr) return environ;
    auto** arguments = static_cast<char**>(__libc_stack_end) + 1;
    while (*arguments != nullptr) ++arguments;
    return arguments + 1;
}

SessionAddress read_address() {
    static std::array<char, PATH_MAX + 256> copy;
    static decltype(copy) recorder;
    constexpr size_t kNameBytes = sizeof ring::kSessionVariable;
    constexpr size_t kSecretAt = ring::kSocketNameBytes + 1;
    constexpr size_t kLibrariesAt = kSecretAt + ring::kSecretBytes + 1;
    const char* value = find_variable(first_environment(), ring::kSessionVariable);
    const size_t size = value == nullptr ? 0 : std::strlen(value);
    if (size <= kLibrariesAt || kNameBytes + size >= copy.size()) return {};
    std::memcpy(copy.data(), value - kNameBytes, kNameBytes + size);
    value = copy.data() + kNameBytes;
    const std::string_view libraries = value + kLibrariesAt;
    std::copy(libraries.begin(), std::ranges::find(libraries, ':'), recorder.data());
    return {{value, ring::kSocketNameBytes},
            {value + kSecretAt, ring::kSecretBytes},
            libraries,
            recorder.data(),
            copy.data()};
}

}  // namespace

const SessionAddress& SessionAddress::get() {
    // The first call comes before any second thread, at the latest from the library's constructor.
    static const SessionAddress kAddress = read_address();
    return kAddress;
}

bool SessionAddress::recorder_is_unreadable() const {
    const long result = system_call(SYS_access, recorder, R_OK);
    return result == -ENOENT || result == -EACCES;
}

const char* find_variable(char* const* environment, std::string_view name) {
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (is_variable(*environment, name)) return *environment + name.size() + 1;
    }
    return nullptr;
}

FollowedEnvironment::FollowedEnvironment(char* const* environment) : original_(environment) {
    const SessionAddress& address = SessionAddress::get();
    if (address.variable == nullptr) return;
    while (original_ != nullptr && original_[count_] != nullptr) ++count_;
    const char* session = find_variable(original_, ring::kSessionVariable);
    lacks_session_ = session == nullptr;
    if (is_confined()) {
        drops_session_ = !std::exchange(lacks_session_, false);
        return;
    }
    // Another session is that of a memreel inside this recording, which brings its own recorder.
    if (!lacks_session_ && !std::string_view(session).starts_with(address.socket)) return;
    const char* preload = find_variable(original_, ring::kPreloadVariable);
    std::string_view rest = preload != nullptr ? preload : "";
    const bool has_recorder = rest.starts_with(address.libraries);
    if (has_recorder) rest.remove_prefix(std::min(rest.size(), address.libraries.size() + 1));
    const bool wants_recorder = !address.recorder_is_unreadable();
    changes_preload_ = has_recorder != wants_recorder;
    // First in the list, so that an allocator which the program preloads is behind the hooks.
    preload_ = {wants_recorder ? address.libraries : "", rest};
}

size_t FollowedEnvironment::room_needed() const {
    if (!lacks_session_ && !changes_preload_ && !drops_session_) return 0;
    const size_t text = sizeof ring::kPreloadVariable + preload_[0].size() + preload_[1].size() + 2;
    return count_ + 3 + text / sizeof(char*) + 1;
}

char** FollowedEnvironment::build(char** room) const {
    if (room_needed() == 0) return const_cast<char**>(original_);
    const SessionAddress& address = SessionAddress::get();
    char** next = std::copy_if(original_, original_ + count_, room, [&](const char* entry) {
        return !(changes_preload_ && is_variable(entry, ring::kPreloadVariable)) &&
               !(drops_session_ && is_variable(entry, ring::kSessionVariable));
    });
    if (lacks_session_) *next++ = const_cast<char*>(address.variable);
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
