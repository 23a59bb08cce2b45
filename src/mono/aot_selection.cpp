#include "mono/aot_selection.hpp"

#include "mono/aot_names.hpp"
#include "mono/regex.hpp"

namespace memreel::aot {
namespace {

class NameMatcher {
public:
    explicit NameMatcher(const NameFilter& filter) : keep_(filter.keep), skip_(filter.skip) {}

    bool passes(std::string_view name) const {
        return (!keep_ || keep_->occurs_in(name)) && !(skip_ && skip_->occurs_in(name));
    }

private:
    std::optional<Regex> keep_;
    std::optional<Regex> skip_;
};

// Returns, by Index, whether each module, type or method passes the filter. A type passes only if its module
// does, and a method only if its type does.
std::vector<bool> apply_filter(const Profile& profile, const Names& names, const Filter& filter) {
    const NameMatcher modules(filter.module);
    const NameMatcher types(filter.type);
    const NameMatcher methods(filter.method);
    std::vector<bool> passes(profile.records.size());
    for (const Index at : profile.all<Module>()) passes[at] = modules.passes(profile.get<Module>(at).name);
    for (const Index at : profile.all<Type>())
        passes[at] = passes[profile.get<Type>(at).module] && types.passes(names.type(at));
    for (const Index at : profile.all<Method>())
        passes[at] = passes[profile.get<Method>(at).type] && methods.passes(names.method(at));
    return passes;
}

}  // namespace

Selection select(const Profile& profile, const Filter& filter) {
    if (filter == Filter()) return {profile.all<Module>(), profile.all<Type>(), profile.all<Method>()};
    const Names names(profile);
    const std::vector<bool> passes = apply_filter(profile, names, filter);
    Selection selection;
    std::vector<bool> selected(passes.size());
    const auto add = [&](std::vector<Index>& list, Index index) {
        if (!selected[index]) list.push_back(index);
        selected[index] = true;
    };
    uint64_t passed = 0;
    for (const Index method : profile.all<Method>()) {
        if (selection.methods.size() == filter.take_count) break;
        if (!passes[method] || passed++ < filter.skip_count.value_or(0)) continue;
        const Index type = profile.get<Method>(method).type;
        add(selection.methods, method);
        add(selection.types, type);
        add(selection.modules, profile.get<Type>(type).module);
    }
    if (filter.type.keep && !filter.method.keep) {
        const Regex wanted(*filter.type.keep);
        for (const Index type : profile.all<Type>()) {
            if (wanted.occurs_in(names.type(type))) add(selection.types, type);
        }
    }
    return selection;
}

Profile filtered(const Profile& profile, const Filter& filter) {
    if (filter == Filter()) return profile;
    const Selection selection = select(profile, filter);
    std::vector<bool> needed(profile.records.size());
    for (const Index type : selection.types) needed[type] = true;
    for (const Index method : selection.methods) needed[method] = true;
    for (size_t at = needed.size(); at-- > 0;) {
        if (needed[at])
            for_each_reference(profile.records[at].body, [&](Index used) { needed[used] = true; });
    }
    Profile result;
    std::vector<Index> renumbered(needed.size());
    for (size_t at = 0; at < needed.size(); ++at) {
        if (!needed[at]) continue;
        Body body = profile.records[at].body;
        for_each_reference(body, [&](Index& used) { used = renumbered[used]; });
        renumbered[at] = result.add(std::move(body));
    }
    return result;
}

}  // namespace memreel::aot
