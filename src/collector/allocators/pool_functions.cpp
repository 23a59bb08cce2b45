#include "collector/allocators/pool_functions.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "collector/allocators/function_details.hpp"
#include "names/short_name.hpp"
#include "symbols/demangle.hpp"

namespace memreel::collector {
namespace {

using ring::Signature;

constexpr std::string_view kNoInlineAdvice =
    "Mark it __attribute__((noipa)), or noinline for Clang, or build with -fno-inline";

std::string without_spaces(std::string text) {
    std::erase(text, ' ');
    return text;
}

// The `f` of `a::b<c>::f(d)`, which any mangling keeps as it is, unless it is an operator.
std::string last_identifier_of(const std::string& name) {
    const std::string bare = names::bare_name(name);
    const size_t scope = bare.rfind("::");
    return scope == bare.npos ? bare : bare.substr(scope + 2);
}

// How well a symbol fits a name, where more is better and 0 is not at all. The name may leave out the
// parameters, then the arguments of templates, and then outer scopes.
int fit_of(std::string_view symbol, const std::string& name) {
    if (symbol == name) return 4;
    if (!symbols::is_mangled(symbol)) return 0;
    const std::string demangled = symbols::demangle(symbol);
    const std::string whole = without_spaces(demangled);
    const std::string wanted = without_spaces(name);
    const std::string bare = without_spaces(names::bare_name(demangled));
    if (whole == wanted) return 4;
    if (whole.starts_with(wanted + "(") && whole.find(")::") == whole.npos) return 3;
    if (bare == wanted) return 2;
    return bare.ends_with("::" + wanted) || whole.ends_with("::" + wanted) ? 1 : 0;
}

struct NamedFunctions {
    std::vector<const FunctionSymbol*> found;  // a static function may be in several source files
    std::vector<std::string_view> clones;      // that the compiler has made, with other parameters
};

NamedFunctions functions_named(const ModuleCode& module, const std::string& name) {
    const std::string identifier = last_identifier_of(name);
    const bool is_operator = identifier.starts_with("operator");
    NamedFunctions named;
    int best = 1;
    for (const FunctionSymbol& function : module.functions()) {
        const std::string_view plain = symbols::without_clone_suffix(function.name);
        if (!is_operator && function.name.find(identifier) == function.name.npos) continue;
        const int fit = fit_of(plain, name);
        if (fit < best) continue;
        if (std::exchange(best, fit) < fit) named = {};
        const std::string_view suffix = function.name.substr(plain.size());
        const auto is_alias = [&](const FunctionSymbol* other) { return other->address == function.address; };
        if (suffix.empty() && std::ranges::none_of(named.found, is_alias)) named.found.push_back(&function);
        if ((suffix.starts_with(".isra") || suffix.starts_with(".constprop")) && !suffix.ends_with(".cold"))
            named.clones.push_back(function.name);
    }
    std::set<std::string> distinct;
    for (const FunctionSymbol* function : named.found) distinct.insert(symbols::demangle(function->name));
    if (distinct.size() > 1)
        throw Error("{} is ambiguous in {}. Name one of these: {}", name, module.path(),
                    absl::StrJoin(distinct, "; "));
    if (named.found.empty() && !named.clones.empty()) {
        throw Error("the compiler has replaced {} in {} by {}, which has other parameters. {}", name,
                    module.path(), named.clones.front(), kNoInlineAdvice);
    }
    return named;
}

// The position of the parameter to which `score` gives most, if that is more than 0. The first wins a tie.
template <class Score>
std::optional<int8_t> best_parameter(const Prototype& prototype, Score score) {
    std::optional<int8_t> best;
    int highest = 0;
    for (int8_t position = 0;
         position < std::min<ptrdiff_t>(std::ssize(prototype.parameters), ring::kRegisterArguments);
         ++position) {
        const FunctionParameter& parameter = prototype.parameters[position];
        const std::string name = absl::AsciiStrToLower(parameter.name);
        const auto has = [&](auto... words) { return ((name.find(words) != name.npos) || ...); };
        if (const int points = score(parameter.kind, has, position); points > highest) {
            highest = points;
            best = position;
        }
    }
    return best;
}

// Fills in the roles that the user has left out.
PoolFunctionSpec with_roles_from(const Prototype& prototype, PoolFunctionSpec spec) {
    using enum FunctionParameter::Kind;
    const bool is_realloc = spec.effect == ring::Effect::kReallocate;
    if (spec.effect != ring::Effect::kAllocate && !spec.block) {
        // A pool comes before its block.
        spec.block = best_parameter(prototype, [](auto kind, auto has, int position) {
            if (kind != kUntypedPointer && kind != kOtherPointer) return 0;
            const bool is_context = has("pool", "arena", "heap", "ctx", "context", "user", "opaque", "self");
            return (is_context ? 0 : 100) + (kind == kUntypedPointer ? 10 : 0) + position + 1;
        });
    }
    if (spec.effect != ring::Effect::kFree && !spec.size && !spec.fixed_size) {
        spec.size = best_parameter(prototype, [&](auto kind, auto has, int position) {
            if (kind != kInteger || has("align", "flag", "line", "old")) return 0;
            // realloc(block, old size, new size)
            return (has("size", "byte", "len", "sz") ? 100 : 10) +
                   (is_realloc && has("new", "nsize") ? 100 : 0) + (is_realloc && has("size") ? position : 0);
        });
        spec.count = best_parameter(prototype, [&](auto kind, auto has, int position) {
            return kind == kInteger && position != spec.size && has("count", "nmemb", "nelem", "items") ? 1
                                                                                                        : 0;
        });
    }
    if (spec.effect == ring::Effect::kAllocate && !spec.out && !prototype.returns_pointer)
        spec.out =
            best_parameter(prototype, [](auto kind, auto, int) { return kind == kOutPointer ? 1 : 0; });
    return spec;
}

ring::PatchedFunction hook_for(const PoolFunctionSpec& given, const std::optional<Prototype>& known,
                               uint8_t pool) {
    using enum FunctionParameter::Kind;
    const bool is_alloc = given.effect == ring::Effect::kAllocate;
    // Without a prototype, it is taken for the standard function of its kind.
    const Prototype prototype = known.value_or(
        Prototype{.parameters = is_alloc ? std::vector<FunctionParameter>{{kInteger}}
                                         : std::vector<FunctionParameter>{{kUntypedPointer}, {kInteger}},
                  .may_lack_this = true});
    if (prototype.may_lack_this && given.effect == ring::Effect::kReallocate &&
        given.block.has_value() != (given.size || given.fixed_size))
        throw Error("{} has no debug information, so give both its roles, as in {}:ptr=2:size=3", given.name,
                    given.name);
    const PoolFunctionSpec spec = with_roles_from(prototype, given);
    if (!is_alloc && !spec.block)
        throw Error("no argument of {0} looks like a block. Say which is, as in {0}:ptr=2", spec.name);
    if (spec.effect != ring::Effect::kFree && !spec.size && !spec.fixed_size) {
        throw Error(
            "no argument of {0} looks like a size. Say which is, as in {0}:size=2, or give the size of all "
            "its blocks, as in {0}:bytes=64",
            spec.name);
    }
    if (is_alloc && !prototype.returns_pointer && !spec.out)
        throw Error("{0} returns no pointer. Say through which argument it gives the block, as in {0}:out=2",
                    spec.name);
    if (prototype.stack_bytes > ring::kStackArgumentWords * sizeof(uint64_t))
        throw Error("{} takes more than {} bytes of arguments on the stack", spec.name,
                    ring::kStackArgumentWords * sizeof(uint64_t));

    const Signature signature{spec.out ? ring::Effect::kAllocateOut : spec.effect,
                              spec.block.value_or(Signature::kNone),
                              spec.size.value_or(Signature::kNone),
                              spec.count.value_or(Signature::kNone),
                              spec.out.value_or(0),
                              spec.fixed_size.value_or(1)};
    const bool has_room_for_pool =
        std::max({signature.block, signature.size, signature.count}) + 1 < ring::kRegisterArguments;
    return {.signature = signature,
            .pool = pool,
            .may_take_pool = prototype.may_lack_this && !given.has_roles() && has_room_for_pool,
            .may_have_stack_arguments = prototype.stack_bytes != 0};
}

// Only the allocating function can tell whether a pool comes first. Where it has no need to, the others
// follow it.
void settle_pool_argument(FoundAllocator& pool) {
    const ring::PatchedFunction alloc = pool.functions.front().hook;
    const bool takes_pool =
        alloc.signature.size != 0 && (alloc.signature.size != Signature::kNone || alloc.signature.out != 0 ||
                                      alloc.signature.fixed_size != 1);
    for (FoundAllocator::Function& function : pool.functions) {
        if (alloc.may_take_pool || !std::exchange(function.hook.may_take_pool, false) || !takes_pool)
            continue;
        Signature& signature = function.hook.signature;
        for (int8_t* position : {&signature.block, &signature.size, &signature.count}) {
            if (*position != Signature::kNone) ++*position;
        }
    }
}

}  // namespace

bool find_pool(ModuleCode& module, const PoolSpec& spec, uint8_t number, Findings& findings) {
    if (functions_named(module, spec.functions.front().name).found.empty()) return false;
    module.use_debug_file();
    FoundAllocator pool{spec.heap_name()};
    for (const PoolFunctionSpec& wanted : spec.functions) {
        const NamedFunctions named = functions_named(module, wanted.name);
        if (named.found.empty()) {
            check_not_inlined(module, wanted);
            throw Error("{} has {}, but no function {}", module.path(), spec.heap_name(), wanted.name);
        }
        if (!named.clones.empty()) {
            findings.caveats.push_back({fmt::format(
                "The compiler has sent some calls of {} in {} to {}, whose blocks cannot be seen. {}.",
                wanted.name, module.path(), named.clones.front(), kNoInlineAdvice)});
        }
        for (const FunctionSymbol* function : named.found) {
            if (findings.hooks(function->address))
                throw Error(
                    "{} in {} is recorded already. Several functions of one pool go together, as in a|b,free",
                    wanted.name, module.path());
            // One function may do all three jobs, as Lua's allocator does. It then counts as the last.
            const auto is_its_realloc = [&](const PoolFunctionSpec& other) {
                return other.effect == ring::Effect::kReallocate && other.name == wanted.name;
            };
            if (wanted.effect != ring::Effect::kReallocate &&
                std::ranges::any_of(spec.functions, is_its_realloc))
                continue;
            const auto is_same = [&](const FoundAllocator::Function& other) {
                return other.symbol.address == function->address;
            };
            if (std::ranges::any_of(pool.functions, is_same))
                throw Error(
                    "{0} is named twice. If it both allocates and frees, as realloc does, give {0},{0},{0}",
                    wanted.name);
            pool.functions.push_back(
                {*function, hook_for(wanted, details_of(module, *function).prototype, number)});
        }
    }
    if (pool.functions.front().hook.signature.effect == ring::Effect::kReallocate &&
        pool.functions.front().hook.may_take_pool)
        throw Error("{0} has no debug information, so give its roles, as in {0}:ptr=2:size=4",
                    spec.heap_name());
    settle_pool_argument(pool);
    find_inlined_copies(module, pool, findings);
    findings.allocators.push_back(std::move(pool));
    return true;
}

void check_not_inlined(ModuleCode& module, const PoolFunctionSpec& function) {
    module.use_debug_file();
    const auto fits = [&](const std::string& symbol) { return fit_of(symbol, function.name) != 0; };
    if (std::ranges::any_of(inline_functions_named(module, last_identifier_of(function.name)), fits))
        throw Error("the compiler has inlined every call of {} in {}. {}", function.name, module.path(),
                    kNoInlineAdvice);
}

void find_inlined_copies(const ModuleCode& module, const FoundAllocator& allocator, Findings& findings) {
    for (const FoundAllocator::Function& function : allocator.functions) {
        for (const uint64_t address : details_of(module, function.symbol).inlined_into) {
            const FunctionSymbol* outer = module.function_around(address);
            const auto is_outer = [&](const FoundAllocator::Function& other) {
                return other.symbol.address == address ||
                       other.symbol.name == symbols::without_clone_suffix(outer->name);
            };
            if (outer == nullptr || std::ranges::any_of(allocator.functions, is_outer)) continue;
            return findings.caveats.push_back(
                {fmt::format("The compiler has inlined {} into functions of {} such as {}, whose calls of it "
                             "cannot be seen. {}.",
                             names::short_name(symbols::demangle(function.symbol.name)), module.path(),
                             names::short_name(symbols::demangle(outer->name)), kNoInlineAdvice)});
        }
    }
}

}  // namespace memreel::collector
