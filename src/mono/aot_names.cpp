#include "mono/aot_names.hpp"

#include "base/error.hpp"

namespace memreel::aot {
namespace {

// The return type may have parentheses of its own, so the list is the last balanced pair.
size_t start_of_parameters(std::string_view signature) {
    size_t depth = 0;
    for (size_t at = signature.size(); at-- > 0;) {
        if (signature[at] == ')') ++depth;
        if (signature[at] == '(' && depth-- <= 1) return at;
    }
    return signature.size();
}

}  // namespace

Names::Names(const Profile& profile) : profile_(profile) {
    std::vector<size_t> bytes;
    for (const Record& record : profile.records) {
        size_t size = 0;
        if (const auto* type = std::get_if<Type>(&record.body)) {
            size =
                prefix_of(*type).size() + type->name.size() + (type->instance ? bytes[*type->instance] : 0);
        } else if (const auto* instance = std::get_if<Instance>(&record.body)) {
            for (const Index argument : instance->types) size += bytes[argument] + 2;
        }
        if (size > kMaxTypeBytes)
            throw Error("the name of record {} has an absurd length: over {} bytes", record.id,
                        kMaxTypeBytes);
        bytes.push_back(size);
    }
}

std::string_view Names::prefix_of(const Type& type) const {
    return type.name.starts_with('.') ? profile_.get<Module>(type.module).name : std::string_view();
}

std::string Names::type(Index index) const {
    std::string name;
    // This stack holds what is still to be written. Generic arguments can nest too deeply for recursion.
    std::vector<std::variant<Index, std::string_view>> pending{index};
    while (!pending.empty()) {
        const auto next = pending.back();
        pending.pop_back();
        if (const auto* punctuation = std::get_if<std::string_view>(&next)) {
            name += *punctuation;
            continue;
        }
        const auto& type = profile_.get<Type>(std::get<Index>(next));
        name.append(prefix_of(type)).append(type.name);
        const std::vector<Index>& arguments = profile_.arguments(type.instance);
        if (!arguments.empty()) pending.emplace_back(">");
        for (size_t at = arguments.size(); at-- > 0;) {
            pending.emplace_back(arguments[at]);
            pending.emplace_back(at == 0 ? "<" : ", ");
        }
    }
    return name;
}

std::string Names::method(Index index) const {
    const auto& method = profile_.get<Method>(index);
    const std::string_view signature = method.signature;
    const size_t split = start_of_parameters(signature);
    return fmt::format("{} {}:{} {}", signature.substr(0, split), type(method.type), method.name,
                       signature.substr(split));
}

}  // namespace memreel::aot
