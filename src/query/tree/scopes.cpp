#include "query/tree/scopes.hpp"

namespace memreel::query {

ScopesInForce::ScopesInForce(const Catalog& catalog) : catalog_(catalog), in_force_(catalog.scopes.size()) {
    for (size_t index = 1; index < in_force_.size(); ++index) {
        const ScopeNode& scope = catalog.scopes[index];
        auto& in_force = in_force_[index];
        for (const ScopeId outer : of(scope.outer)) {
            if (catalog[outer].kind != scope.kind) in_force.push_back(outer);
        }
        if (in_force.size() == kMaxKinds) in_force.erase(in_force.begin());
        in_force.push_back(static_cast<ScopeId>(index));
    }
}

const std::string* ScopesInForce::text(ScopeId scope, std::string_view kind) const {
    for (const ScopeId open : of(scope)) {
        if (catalog_[catalog_[open].kind] == kind) return &catalog_[catalog_[open].text];
    }
    return nullptr;
}

std::string ScopesInForce::describe(ScopeId scope) const {
    std::string text;
    for (const ScopeId open : of(scope))
        text += (text.empty() ? "" : " / ") + catalog_[catalog_[open].kind] + ": " +
                catalog_[catalog_[open].text];
    return text;
}

}  // namespace memreel::query
