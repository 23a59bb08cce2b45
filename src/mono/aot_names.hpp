#pragma once

#include "mono/aot_profile.hpp"

namespace memreel::aot {

// Types and methods as aprofutil prints them.
class Names {
public:
    // A few records can nest to a name of any length, so a longer one than this is an Error.
    static constexpr size_t kMaxTypeBytes = 1 << 20;

    explicit Names(const Profile& profile);

    // Game.Pool`1<System.Int32>
    std::string type(Index index) const;
    // void Game.Pool`1<System.Int32>:Put (int), without the method's own generic arguments.
    std::string method(Index index) const;

private:
    std::string_view prefix_of(const Type& type) const;

    const Profile& profile_;
};

}  // namespace memreel::aot
