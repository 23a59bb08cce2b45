// Rounded figures for people to read. JSON output has the exact ones.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace memreel::inline base {

std::string format_bytes(uint64_t bytes);                   // 512 B, 1.50 KiB, 23.4 MiB
std::string format_count(uint64_t count);                   // 1,234,567
std::string format_seconds(double seconds);                 // 850 µs, 12.3 ms, 1.250 s
std::string format_address(uint64_t address);               // 0x7f00c0de
std::string format_percent(uint64_t part, uint64_t whole);  // 12.5%
// `1 block` or `2,048 blocks`. The plural is the noun and an s, unless given.
std::string counted(uint64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace memreel::inline base
