#include "symbols/demangle.hpp"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

// Without this, libiberty.h declares a basename that conflicts with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace memreel::symbols {
namespace {

constexpr size_t kMaxMangledSize = 8192;
constexpr size_t kMaxDemangledSize = 16384;
// libiberty's own limit refuses every name above 1,024 bytes, which real templates exceed.
constexpr int kCppOptions = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;

struct Output {
    std::string text;
    std::jmp_buf full;
};

// Receives libiberty's output. Back-references let a short mangled name expand exponentially, and the
// callback cannot ask libiberty to stop, so it jumps out when the text is full.
void append(const char* piece, size_t size, void* opaque) {
    auto& output = *static_cast<Output*>(opaque);
    output.text.append(piece, std::min(size, kMaxDemangledSize - output.text.size()));
    if (output.text.size() == kMaxDemangledSize) std::longjmp(output.full, 1);
}

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

bool run(Demangler demangler, const std::string& name, int options, Output& output) {
    output.text.clear();
    if (setjmp(output.full) == 0) return demangler(name.c_str(), options, append, &output) != 0;
    output.text += "…";
    return true;
}

// The C++ demangler puts a table on the stack, with 64 bytes for each pair of a template and a reference.
// Counting the letters that mangle those bounds the table's size.
bool fits_on_stack(std::string_view name) {
    using std::ranges::count;
    return count(name, 'I') * (count(name, 'R') + count(name, 'O')) <= 32768;
}

bool has_two_children(const demangle_component& node) {
    switch (node.type) {
        case DEMANGLE_COMPONENT_BUILTIN_TYPE:
        case DEMANGLE_COMPONENT_CHARACTER:
        case DEMANGLE_COMPONENT_CTOR:
        case DEMANGLE_COMPONENT_DEFAULT_ARG:
        case DEMANGLE_COMPONENT_DTOR:
        case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
        case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        case DEMANGLE_COMPONENT_FIXED_TYPE:
        case DEMANGLE_COMPONENT_FUNCTION_PARAM:
        case DEMANGLE_COMPONENT_LAMBDA:
        case DEMANGLE_COMPONENT_NAME:
        case DEMANGLE_COMPONENT_NUMBER:
        case DEMANGLE_COMPONENT_OPERATOR:
        case DEMANGLE_COMPONENT_SUB_STD:
        case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
        case DEMANGLE_COMPONENT_UNNAMED_TYPE: return false;
        default: return true;
    }
}

// For a parameter pack, the demangler searches the whole expanded tree and prints nothing meanwhile, so the
// limit on output would not stop it. This checks beforehand that the tree is small enough.
bool packs_are_searchable(const std::string& name) {
    const auto mentions = [&](const char* code) { return name.find(code) != std::string::npos; };
    if (!mentions("Dp") && !mentions("sp") && !mentions("sZ")) return true;
    void* memory = nullptr;
    std::vector<const demangle_component*> pending{
        cplus_demangle_v3_components(name.c_str(), kCppOptions, &memory)};
    for (int budget = 1 << 20; budget > 0 && !pending.empty(); --budget) {
        const demangle_component* node = pending.back();
        pending.pop_back();
        if (node == nullptr || !has_two_children(*node)) continue;
        pending.push_back(node->u.s_binary.left);
        pending.push_back(node->u.s_binary.right);
    }
    std::free(memory);
    return pending.empty();
}

bool is_safe_for_cpp(const std::string& name) {
    return name.size() <= kMaxMangledSize && fits_on_stack(name) && packs_are_searchable(name);
}

std::optional<std::string> demangle_cpp(const std::string& name) {
    // libiberty fails on some expressions in a signature, but can still give the name before it.
    Output output;
    for (const int options : {kCppOptions, kCppOptions & ~DMGL_PARAMS}) {
        if (run(cplus_demangle_v3_callback, name, options, output)) return output.text;
    }
    return std::nullopt;
}

// A constraint is a `requires` clause (Q), a concept (Tk) or a parameter's own declaration (Tn, Tt, Ty, Tp).
bool may_have_constraints(std::string_view name) {
    return name.starts_with("_Z") &&
           std::ranges::any_of(std::array{"Q", "Tk", "Tn", "Tt", "Ty", "Tp"},
                               [&](const char* code) { return name.find(code) != std::string_view::npos; });
}

// Returns the name up to the template arguments that cannot be read, such as `ns::f<…>`. Each `I` may begin
// arguments. A name that is cut before one is valid only if that does, and lies in no other list.
std::optional<std::string> demangle_before_constraints(std::string_view name) {
    constexpr int kCutsTried = 64;
    // What is local to a function, such as a lambda, has that function's name after a `Z`.
    const size_t start = name.find_first_not_of('Z', 2);
    if (start == std::string_view::npos) return std::nullopt;
    const char* closing = name[start] == 'N' ? "E" : "";
    std::optional<std::string> longest;
    size_t cut = name.find('I', start);
    for (int tried = 0; cut != std::string_view::npos && tried < kCutsTried;
         cut = name.find('I', cut + 1), ++tried) {
        const std::string shorter = "_Z" + std::string(name.substr(start, cut - start)) + closing;
        if (Output output; run(cplus_demangle_v3_callback, shorter, kCppOptions & ~DMGL_PARAMS, output))
            longest = output.text + (start > 2 ? "<…>::{local}" : "<…>");
    }
    return longest;
}

bool is_mangled_by_d(std::string_view name) {
    return name == "_Dmain" ||
           (name.size() > 2 && name.starts_with("_D") && name[2] >= '1' && name[2] <= '9');
}

std::string demangle_d(const std::string& name) {
    // This demangler cannot be stopped, and each two back-references can double its output.
    constexpr int kMaxReferences = 32;
    if (std::ranges::count(name, 'Q') > kMaxReferences) return name;
    const std::unique_ptr<char, decltype(&std::free)> text(dlang_demangle(name.c_str(), DMGL_PARAMS),
                                                           std::free);
    if (text == nullptr) return name;
    const std::string_view whole = text.get();
    return std::string(whole.substr(0, kMaxDemangledSize)) + (whole.size() > kMaxDemangledSize ? "…" : "");
}

}  // namespace

bool is_mangled(std::string_view name) {
    return name.starts_with("_Z") || name.starts_with("_R") || is_mangled_by_d(name);
}

bool has_unreadable_constraints(std::string_view name) {
    if (!may_have_constraints(name)) return false;
    const std::string mangled(without_clone_suffix(name));
    return is_safe_for_cpp(mangled) && !demangle_cpp(mangled);
}

std::string_view without_clone_suffix(std::string_view name) {
    static constexpr std::array<std::string_view, 11> kCloneKinds = {
        "__part", "__uniq",     "clone",    "cold", "constprop",  "isra",
        "llvm",   "localalias", "lto_priv", "part", "specialized"};
    for (std::string_view rest = name;;) {
        const size_t dot = rest.rfind('.');
        if (dot == std::string_view::npos || dot == 0) return name;
        const std::string_view word = rest.substr(dot + 1);
        const bool is_number =
            !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
        if (!is_number && std::ranges::find(kCloneKinds, word) == kCloneKinds.end()) return name;
        rest = rest.substr(0, dot);
        // In a dotted name, such as Go's os.init.0, a number alone is part of the name.
        if (!is_number || is_mangled(rest) || rest.rfind('.') == std::string_view::npos) name = rest;
    }
}

std::string demangle(std::string_view name) {
    std::string mangled(name);
    if (!is_mangled(name) || name.size() > kMaxMangledSize) return mangled;
    if (is_mangled_by_d(name)) return demangle_d(mangled);
    // Try Rust first, because its legacy names are valid C++ names too.
    if (Output output; run(rust_demangle_callback, mangled, DMGL_NO_OPTS, output)) return output.text;
    if (!is_safe_for_cpp(mangled)) return mangled;
    std::optional<std::string> text = demangle_cpp(mangled);
    if (!text && may_have_constraints(name)) text = demangle_before_constraints(name);
    return text.value_or(mangled);
}

}  // namespace memreel::symbols
