#include "memtrace/stream/protocol.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

namespace memreel::memtrace {

Client Client::of(const Process& process) {
    Client client{.platform = process.platform,
                  .ticks_per_second = process.ticks_per_second,
                  .executable = process.executable};
    for (const auto& [key, value] : process.properties) {
        const char* const end = value.data() + value.size();
        if (key == kAnchorProperty) client.anchor = std::strtoull(value.c_str(), nullptr, 0);
        if (key == kPointerSizeProperty) std::from_chars(value.data(), end, client.pointer_size);
        if (key == kClientProperty) client.address = value;
    }
    return client;
}

Process Client::to_process() const {
    Process process{.executable = executable,
                    .platform = platform,
                    .ticks_per_second = ticks_per_second,
                    .start = StartKind::kImport,
                    .free_stacks = true};
    if (!executable.empty()) process.command = {executable};
    process.properties.emplace_back(kPointerSizeProperty, std::to_string(pointer_size));
    if (anchor != 0) process.properties.emplace_back(kAnchorProperty, fmt::format("{:#x}", anchor));
    if (!address.empty()) process.properties.emplace_back(kClientProperty, address);
    return process;
}

}  // namespace memreel::memtrace
