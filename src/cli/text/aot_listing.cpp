#include "cli/text/aot_listing.hpp"

#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "mono/aot_names.hpp"

namespace memreel::cli {
namespace {

template <class NameOf>
void print_list(std::string_view heading, const std::vector<aot::Index>& entries, NameOf name_of) {
    print("{}\n", styled(Style::kBold, heading));
    for (const aot::Index entry : entries) print("\t{}\n", printable(name_of(entry)));
}

void print_count(std::string_view label, size_t selected, size_t all) {
    print("\t{:9}{:>10}{}\n", label, format_count(selected),
          selected == all ? "" : fmt::format("  (of {})", all));
}

}  // namespace

void print_aot_lists(const aot::Profile& profile, const aot::Selection& selection, const AotLists& lists) {
    const aot::Names names(profile);
    if (lists.modules) {
        print_list("Modules:", selection.modules, [&](aot::Index index) {
            const auto& module = profile.get<aot::Module>(index);
            return module.mvid + " " + module.name;
        });
    }
    if (lists.types) print_list("Types:", selection.types, [&](aot::Index type) { return names.type(type); });
    if (lists.methods)
        print_list("Methods:", selection.methods, [&](aot::Index method) { return names.method(method); });
    if (lists.summary) {
        print("{}\n", styled(Style::kBold, "Summary:"));
        print_count("Modules:", selection.modules.size(), profile.all<aot::Module>().size());
        print_count("Types:", selection.types.size(), profile.all<aot::Type>().size());
        print_count("Methods:", selection.methods.size(), profile.all<aot::Method>().size());
    }
}

void print_aot_json(const aot::Profile& profile, const aot::Selection& selection) {
    const aot::Names names(profile);
    const auto arguments = [&](std::optional<aot::Index> instance) {
        Json list = Json::array();
        for (const aot::Index type : profile.arguments(instance)) list.push(names.type(type));
        return list;
    };
    const auto module_of = [&](aot::Index type) {
        return profile.get<aot::Module>(profile.get<aot::Type>(type).module).name;
    };
    Json modules = Json::array();
    Json types = Json::array();
    Json methods = Json::array();
    for (const aot::Index index : selection.modules) {
        const auto& module = profile.get<aot::Module>(index);
        modules.push(Json::object({{"name", module.name}, {"mvid", module.mvid}}));
    }
    for (const aot::Index index : selection.types) {
        const auto& type = profile.get<aot::Type>(index);
        types.push(Json::object({{"name", type.name},
                                 {"full_name", names.type(index)},
                                 {"module", module_of(index)},
                                 {"generic_arguments", arguments(type.instance)}}));
    }
    for (const aot::Index index : selection.methods) {
        const auto& method = profile.get<aot::Method>(index);
        methods.push(Json::object({{"name", method.name},
                                   {"full_name", names.method(index)},
                                   {"module", module_of(method.type)},
                                   {"type", names.type(method.type)},
                                   {"signature", method.signature},
                                   {"parameter_count", method.parameters},
                                   {"generic_arguments", arguments(method.instance)}}));
    }
    print_json(Json::object({{"modules", modules}, {"types", types}, {"methods", methods}}));
}

}  // namespace memreel::cli
