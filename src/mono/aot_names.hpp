#pragma once

#include "mono/aot_profile.hpp"

namespace memreel::aot {

// Prints the names of types and methods as Mono's aprofutil does.
class Names {
public:
    // Nested generic arguments let a few records describe a name of any length. The constructor throws for a
    // name longer than this.
    static constexpr size_t kMaxTypeBytes = 1 << 20;

    explicit Names(const Profile& profile);

    // For example: Game.Pool`1<System.Int32>
    std::string type(Index index) const;
    // For example: void Game.Pool`1<System.Int32>:Put (int)
    // The method's own generic arguments are left out.
    std::string method(Index index) const;

private:
    std::string_view prefix_of(const Type& type) const;

    const Profile& profile_;
};

}  // namespace memreel::aot
