#include "query/sites/stable_names.hpp"

#include <algorithm>

namespace memreel::query {
namespace {

std::string_view without_suffixes(std::string_view name) {
    for (const std::string_view mark :
         {" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm."})
        name = name.substr(0, name.find(mark));
    if (name.ends_with(".cold")) name.remove_suffix(5);

    constexpr size_t kHashDigits = 16;
    const size_t hash = name.rfind("::h");
    const bool has_hash = hash != std::string_view::npos && name.size() == hash + 3 + kHashDigits &&
                          name.find_first_not_of("0123456789abcdef", hash + 3) == std::string_view::npos;
    return has_hash ? name.substr(0, hash) : name;
}

}  // namespace

std::string stable_name(std::string_view function) {
    constexpr std::string_view kLambda = "(lambda at ";
    std::string name;
    std::string_view rest = without_suffixes(function);
    for (size_t at = 0; (at = rest.find(kLambda)) != std::string_view::npos;) {
        name.append(rest.substr(0, at)).append("(lambda");
        rest.remove_prefix(std::min(rest.find(')', at), rest.size()));
    }
    return name.append(rest);
}

const std::string& StableNames::of(FrameId frame, const store::Location& location) {
    const auto [known, added] = names_.try_emplace(location.function);
    if (added) {
        const store::FrameConverter& frames = trace_.frames();
        known->second = frames.has_symbol(frame) || frame < FrameId::kFirstReal
                            ? stable_name(frames[location.function])
                            : without_symbol(trace_.catalog()[frame].module);
    }
    return known->second;
}

std::string StableNames::without_symbol(ModuleId module) const {
    if (module == ModuleId::kNone) return "(no symbol)";
    // Two builds of a program often have different file names.
    const std::span<const Module> modules = trace_.frames().modules();
    const bool is_program =
        index_of(module) < modules.size() && modules[index_of(module)].path == trace_.process().executable;
    return fmt::format("(no symbol in {})", is_program ? "the program" : trace_.frames().module_name(module));
}

}  // namespace memreel::query
