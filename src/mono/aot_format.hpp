#pragma once

// The file format of an AOT profile. Numbers are little-endian 32-bit integers, and a text is its byte count
// and then UTF-8.
//
//   "AOTPROFILE" 0x00010000, then records of a kind byte, an id and:
//   1 module    name, mvid
//   2 type      byte 0x12, module, instance or -1, name
//   3 instance  count, types
//   4 method    type, instance or -1, parameter count, name, signature
//   0 end
//
// An instance is a list of generic arguments, and an mvid is the GUID of one build of an assembly.

#include <string_view>

#include "mono/aot_profile.hpp"

namespace memreel::aot {

inline constexpr std::string_view kMagic = "AOTPROFILE";

// For a damaged profile, the Error names `source`, the offset and the cause. Like Mono, this reads nothing
// after the end record.
Profile decode(std::string_view bytes, std::string_view source);
std::string encode(const Profile& profile);

}  // namespace memreel::aot
