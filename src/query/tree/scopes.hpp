#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/catalog.hpp"

namespace memreel::query {

// The scopes that apply to a block. Where scopes of one kind are nested, such as two assets, only the
// innermost applies.
class ScopesInForce {
public:
    static constexpr size_t kMaxKinds = 64;

    explicit ScopesInForce(const Catalog& catalog);

    // Outermost first.
    std::span<const ScopeId> of(ScopeId scope) const { return in_force_[index_of(scope)]; }
    // Null if no scope of the kind is open.
    const std::string* text(ScopeId scope, std::string_view kind) const;
    // `level: forest / asset: fire.fx`, or nothing outside any scope.
    std::string describe(ScopeId scope) const;

private:
    const Catalog& catalog_;
    std::vector<absl::InlinedVector<ScopeId, 4>> in_force_;
};

}  // namespace memreel::query
