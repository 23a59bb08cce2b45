#include "recorder/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "recorder/sandbox.hpp"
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
    constexpr size_t kNameBytes = sizeof ring::kSessionVariable;
    constexpr size_t kSecretAt = ring::kSocketNameBytes + 1;
    constexpr size_t kLibrariesAt = kSecretAt + ring::kSecretBytes + 1;
    const char* value = find_variable(first_environment(), ring::kSessionVariable);
    const size_t size = value == nullptr ? 0 : std::strlen(value);
    if (size <= kLibrariesAt || kNameBytes + size >= copy.size()) return {};
    std::memcpy(copy.data(), value - kNameBytes, kNameBytes + size);
    value = copy.data() + kNameBytes;
    return {{value, ring::kSocketNameBytes},
            {value + kSecretAt, ring::kSecretBytes},
            value + kLibrariesAt,
            copy.data()};
}

}  // namespace

const SessionAddress& SessionAddress::get() {
    // The first call comes before any second thread, at the latest from the library's constructor.
    static const SessionAddress kAddress = read_address();
    return kAddress;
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
    if (const char* preload = find_variable(original_, ring::kPreloadVariable)) old_preload_ = preload;
    // Another session is that of a memreel inside this recording, which brings its own recorder.
    const bool ours = lacks_session_ || std::string_view(session).starts_with(address.socket);
    lacks_preload_ = ours && !old_preload_.starts_with(address.libraries);
    if (is_confined()) {
        drops_session_ = !lacks_session_;
        lacks_session_ = lacks_preload_ = false;
    }
}

size_t FollowedEnvironment::room_needed() const {
    if (!lacks_session_ && !lacks_preload_ && !drops_session_) return 0;
    const size_t text =
        sizeof ring::kPreloadVariable + SessionAddress::get().libraries.size() + old_preload_.size() + 2;
    return count_ + 3 + text / sizeof(char*) + 1;
}

char** FollowedEnvironment::build(char** room) const {
    if (room_needed() == 0) return const_cast<char**>(original_);
    const SessionAddress& address = SessionAddress::get();
    char** next = std::copy_if(original_, original_ + count_, room, [&](const char* entry) {
        return !(lacks_preload_ && is_variable(entry, ring::kPreloadVariable)) &&
               !(drops_session_ && is_variable(entry, ring::kSessionVariable));
    });
    if (lacks_session_) *next++ = const_cast<char*>(address.variable);
    if (lacks_preload_) {
        // First in the list, so that an allocator which the program preloads is behind the hooks.
        char* text = *next++ = reinterpret_cast<char*>(room + count_ + 3);
        const std::string_view parts[] = {ring::kPreloadVariable, "=", address.libraries,
                                          old_preload_.empty() ? "" : ":", old_preload_};
        for (const std::string_view part : parts) text = std::ranges::copy(part, text).out;
        *text = '\0';
    }
    *next = nullptr;
    return room;
}

}  // namespace memreel::recorder
