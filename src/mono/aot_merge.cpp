#include "mono/aot_merge.hpp"

#include <absl/container/flat_hash_map.h>

#include <tuple>

namespace memreel::aot {
namespace {

class Merger {
public:
    void add(const Profile& profile) {
        merged_as_.clear();
        for (const Record& record : profile.records)
            merged_as_.push_back(std::visit([this](const auto& body) { return add(body); }, record.body));
    }

    Profile take() { return std::move(result_); }

private:
    static constexpr Index kNoArguments = UINT32_MAX;

    Index add(const Module& module) {
        const auto [known, is_new] = modules_.try_emplace({module.name, module.mvid});
        if (is_new) known->second = result_.add(module);
        return known->second;
    }

    // In Mono's own profiles, each type or method has an instance record to itself. To match that, an
    // instance is only kept in `lists_` here, and write() adds a copy before each record that uses it.
    Index add(Instance instance) {
        for (Index& type : instance.types) type = merged_as_[type];
        const auto [known, is_new] = list_indexes_.try_emplace(instance.types, lists_.size());
        if (is_new) lists_.push_back(std::move(instance));
        return known->second;
    }

    Index add(Type type) {
        type.module = merged_as_[type.module];
        const auto [known, is_new] = types_.try_emplace({type.module, list_of(type.instance), type.name});
        if (is_new) known->second = write(std::move(type));
        return known->second;
    }

    Index add(Method method) {
        method.type = merged_as_[method.type];
        const auto [known, is_new] = methods_.try_emplace(
            {method.type, list_of(method.instance), method.parameters, method.name, method.signature});
        if (is_new) known->second = write(std::move(method));
        return known->second;
    }

    Index list_of(std::optional<Index> instance) const {
        return instance ? merged_as_[*instance] : kNoArguments;
    }

    template <class User>
    Index write(User user) {
        if (user.instance) user.instance = result_.add(lists_[list_of(user.instance)]);
        return result_.add(std::move(user));
    }

    std::vector<Index> merged_as_;  // by index in the profile being added
    Profile result_;
    std::vector<Instance> lists_;
    absl::flat_hash_map<std::vector<Index>, Index> list_indexes_;
    absl::flat_hash_map<std::pair<std::string, std::string>, Index> modules_;
    absl::flat_hash_map<std::tuple<Index, Index, std::string>, Index> types_;
    absl::flat_hash_map<std::tuple<Index, Index, int32_t, std::string, std::string>, Index> methods_;
};

}  // namespace

Profile merge(std::span<const Profile> profiles) {
    Merger merger;
    for (const Profile& profile : profiles) merger.add(profile);
    return merger.take();
}

}  // namespace memreel::aot
