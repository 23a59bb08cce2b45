// The tables `stacks`, `frames` and `scopes`, whose rows are looked up by the ids that other tables have.

#include "names/short_name.hpp"
#include "sql/conditions.hpp"
#include "sql/tables/tables.hpp"

namespace memreel::sql {
namespace {

// The rows that `add(id, rows)` gives for each of the ids.
template <class Item, class Id>
Batches<Item> rows_of_ids(std::vector<Id> ids, auto add) {
    return [ids = std::move(ids), add, next = size_t{0}, rows = std::vector<Item>()]() mutable {
        for (rows.clear(); rows.empty() && next < ids.size(); ++next) add(ids[next], rows);
        return std::span<const Item>(rows);
    };
}

// The id that is asked for if it is valid, or else `all()`.
template <class Id>
std::vector<Id> ids_asked_for(const Conditions& conditions, std::string_view column, size_t count, auto all) {
    const std::optional<size_t> id = conditions.local_id(column);
    if (!id) return all();
    return *id != 0 && *id < count ? std::vector{static_cast<Id>(*id)} : std::vector<Id>();
}

// The catalog also has each outer part of a stack as a stack, which is of no use here.
std::vector<StackId> whole_stacks(const Catalog& catalog) {
    std::vector<bool> is_whole(catalog.stacks.size(), true);
    for (const StackNode& node : catalog.stacks) is_whole[index_of(node.caller)] = false;
    for (const Site& site : catalog.sites) is_whole[index_of(site.stack)] = true;
    std::vector<StackId> stacks;
    for (size_t index = 1; index < is_whole.size(); ++index) {
        if (is_whole[index]) stacks.push_back(static_cast<StackId>(index));
    }
    return stacks;
}

std::vector<StackId> stacks_asked_for(const Source& source, const Conditions& conditions) {
    const Catalog& catalog = source.catalog();
    return ids_asked_for<StackId>(conditions, "stack_id", catalog.stacks.size(),
                                  [&] { return whole_stacks(catalog); });
}

std::string joined_functions(Source& source, StackId stack) {
    std::string text;
    for (const std::string_view function : query::functions_of(source.trace(), stack))
        text += (text.empty() ? "" : " > ") + names::short_name(function);
    return text;
}

struct CallRow {
    StackId stack{};
    uint32_t depth = 0;
    FrameId frame{};
    store::Location location;
    bool is_inlined = false;
};

void add_calls(Source& source, StackId stack, std::vector<CallRow>& rows) {
    const Catalog& catalog = source.catalog();
    for (StackId part = stack; part != StackId::kEmpty; part = catalog[part].caller) {
        const FrameId frame = catalog[part].frame;
        const std::span<const store::Location> chain = source.frames().locations(frame);
        for (size_t at = chain.size(); at-- > 0;)
            rows.push_back({stack, static_cast<uint32_t>(rows.size()), frame, chain[at], at != 0});
    }
}

struct ScopeRow {
    ScopeId id{};
    ScopeId open{};  // one of the scopes that are in force in it
    uint32_t depth = 0;
};

// Both kinds of row are one of a few that an id has.
constexpr int kDepthBits = 20;

}  // namespace

Table stacks_table() {
    return make_table<StackId>({
        .name = "stacks",
        .help = "Each stack in one row",
        .open =
            [](Source& source, const Conditions& conditions) {
                return rows_of_ids<StackId>(
                    stacks_asked_for(source, conditions),
                    [](StackId stack, std::vector<StackId>& rows) { rows.push_back(stack); });
            },
        .key = [](const StackId& stack) -> uint64_t { return index_of(stack); },
        .fields =
            {
                {{"stack_id", kInteger, "As other tables have it", Index::kId},
                 [](Source& source, const StackId& stack) { return source.id(stack); }},
                {{"function", kText, "Its site"},
                 [](Source& source, const StackId& stack) {
                     return source.text(source.allocation_site(stack).function);
                 }},
                {{"file", kText, "Of the site"},
                 [](Source& source, const StackId& stack) {
                     return source.text(source.allocation_site(stack).file);
                 }},
                {{"line", kInteger, "Of the site"},
                 [](Source& source, const StackId& stack) {
                     return integer_or_null(source.allocation_site(stack).line);
                 }},
                {{"caller", kText, "The function that called the site"},
                 [](Source& source, const StackId& stack) {
                     const std::vector<store::Location> callers = source.names().callers(stack, 2);
                     return callers.size() < 2 ? Value() : source.text(callers[1].function);
                 }},
                {{"depth", kInteger, "How many rows it has in frames"},
                 [](Source& source, const StackId& stack) {
                     return integer(query::locations_of(source.trace(), stack).size());
                 }},
                {{"path", kText, "Short names from the outermost on, as in main > load > parse"},
                 [](Source& source, const StackId& stack) {
                     return source.hold(joined_functions(source, stack));
                 }},
            },
    });
}

Table frames_table() {
    return make_table<CallRow>({
        .name = "frames",
        .help = "Each function of each stack, inlined ones included",
        .open =
            [](Source& source, const Conditions& conditions) {
                return rows_of_ids<CallRow>(
                    stacks_asked_for(source, conditions),
                    [&source](StackId stack, std::vector<CallRow>& rows) { add_calls(source, stack, rows); });
            },
        .key = [](const CallRow& call) -> uint64_t {
            return index_of(call.stack) << kDepthBits | call.depth;
        },
        .fields =
            {
                {{"stack_id", kInteger, "As other tables have it", Index::kId},
                 [](Source& source, const CallRow& call) { return source.id(call.stack); }},
                {{"depth", kInteger, "0 for the innermost"},
                 [](Source&, const CallRow& call) { return integer(call.depth); }},
                {{"function", kText, "Its whole name, or MODULE+OFFSET without a symbol"},
                 [](Source& source, const CallRow& call) { return source.text(call.location.function); }},
                {{"file", kText, "Where it made the call"},
                 [](Source& source, const CallRow& call) { return source.text(call.location.file); }},
                {{"line", kInteger, "Where it made the call"},
                 [](Source&, const CallRow& call) { return integer_or_null(call.location.line); }},
                {{"module", kText, "The file name of its executable or library"},
                 [](Source& source, const CallRow& call) {
                     const ModuleId module = source.catalog()[call.frame].module;
                     return module == ModuleId::kNone ? Value()
                                                      : source.hold(source.frames().module_name(module));
                 }},
                {{"module_offset", kAddress, "The return address, less the module's load address"},
                 [](Source& source, const CallRow& call) {
                     return integer(source.catalog()[call.frame].offset);
                 }},
                {{"inlined", kInteger, "1 if it is inlined into the next one out"},
                 [](Source&, const CallRow& call) { return integer(call.is_inlined ? 1 : 0); }},
            },
    });
}

Table scopes_table() {
    const auto open = [](Source& source, const Conditions& conditions) {
        const size_t count = source.catalog().scopes.size();
        const auto all = [&] {
            std::vector<ScopeId> ids;
            for (size_t index = 1; index < count; ++index) ids.push_back(static_cast<ScopeId>(index));
            return ids;
        };
        return rows_of_ids<ScopeRow>(
            ids_asked_for<ScopeId>(conditions, "scope_id", count, all),
            [&source](ScopeId id, std::vector<ScopeRow>& rows) {
                for (const ScopeId in_force : source.scopes().of(id))
                    rows.push_back({id, in_force, static_cast<uint32_t>(rows.size())});
            });
    };
    return make_table<ScopeRow>({
        .name = "scopes",
        .help = "The labels that the program puts on its allocations: the innermost of each kind",
        .open = open,
        .key = [](const ScopeRow& scope) -> uint64_t {
            return index_of(scope.id) << kDepthBits | scope.depth;
        },
        .fields =
            {
                {{"scope_id", kInteger, "As blocks has it", Index::kId},
                 [](Source& source, const ScopeRow& scope) { return source.id(scope.id); }},
                {{"depth", kInteger, "0 for the outermost"},
                 [](Source&, const ScopeRow& scope) { return integer(scope.depth); }},
                {{"kind", kText, "Such as asset or component"},
                 [](Source& source, const ScopeRow& scope) {
                     return source.text(source.catalog()[scope.open].kind);
                 }},
                {{"text", kText, "Such as fire.fx"},
                 [](Source& source, const ScopeRow& scope) {
                     return source.text(source.catalog()[scope.open].text);
                 }},
            },
    });
}

}  // namespace memreel::sql
