#include "query/graph/block_types.hpp"

#include <algorithm>
#include <numeric>

#include "query/sites/old_blocks.hpp"

namespace memreel::query {
namespace {

constexpr int kAnswerCacheBits = 12;
// A class is looked for in the first few modules on its block's stack.
constexpr size_t kMaxModulesOfClass = 3;

}  // namespace

using symbols::Fit;
using symbols::Layout;
using symbols::Pointer;

BlockTypes::BlockTypes(const store::Trace& trace, const Snapshot& snapshot,
                       const symbols::SymbolSearch& search, SiteNames& names)
    : trace_(trace),
      snapshot_(snapshot),
      names_(names),
      types_(list_modules(), search),
      layouts_(types_),
      answers_(size_t{1} << kAnswerCacheBits) {
    intern("", {}, false);
}

// The snapshot's own modules keep their positions. Those that only stacks know follow.
std::vector<symbols::ModuleQuery> BlockTypes::list_modules() {
    std::vector<symbols::ModuleQuery> modules;
    for (const SnapshotModule& module : snapshot_.modules) modules.push_back({module.path, module.build_id});
    for (const Module& module : trace_.frames().modules()) {
        std::optional<size_t>& position = trace_modules_.emplace_back();
        if (module.kind != ModuleKind::kElf || module.path.empty()) continue;
        const auto same = std::ranges::find_if(modules, [&](const symbols::ModuleQuery& other) {
            return other.build_id == module.build_id &&
                   (!module.build_id.empty() || other.path == module.path);
        });
        position = same - modules.begin();
        if (same == modules.end()) modules.push_back({module.path, module.build_id});
    }
    return modules;
}

std::optional<size_t> BlockTypes::module_of(StackId stack) const {
    const size_t module = index_of(trace_.catalog()[trace_.catalog()[stack].frame].module);
    return module < trace_modules_.size() ? trace_modules_[module] : std::nullopt;
}

// From the function that asked for the memory outward.
std::vector<size_t> BlockTypes::own_modules(SiteId site) {
    const Catalog& catalog = trace_.catalog();
    std::vector<size_t> modules;
    if (is_before_attach(trace_, site)) {
        // Any module that has a root may have allocated it. The executable comes first.
        modules.resize(snapshot_.modules.size());
        std::iota(modules.begin(), modules.end(), 0);
    }
    for (StackId stack = catalog[site].stack; stack != StackId::kEmpty && modules.size() < kMaxModulesOfClass;
         stack = catalog[stack].caller) {
        const std::optional<size_t> module = module_of(stack);
        if (!module || std::ranges::find(modules, *module) != modules.end()) continue;
        if (!names_.is_wrapper(trace_.frames().locations(catalog[stack].frame).front()))
            modules.push_back(*module);
    }
    return modules;
}

TextId BlockTypes::text_id(const std::string& text) {
    const auto [entry, is_new] = text_ids_.try_emplace(text, static_cast<TextId>(texts_.size()));
    if (is_new) texts_.push_back(text);
    return entry->second;
}

LinkId BlockTypes::intern(const std::string& member, const Layout& layout, bool is_internal) {
    const TextId name = text_id(member);
    const auto [entry, is_new] =
        link_ids_.try_emplace(std::tuple(name, layout, is_internal), static_cast<LinkId>(links_.size()));
    if (is_new) links_.push_back({name, layout, text_id(layouts_.name_of(layout)), is_internal});
    return entry->second;
}

LinkId BlockTypes::of_root(size_t position) {
    const Root& root = snapshot_.roots[position];
    const bool is_thread_local = root.kind == RootKind::kThreadStorage;
    if (root.name.empty() || (root.kind != RootKind::kVariable && !is_thread_local)) return LinkId::kUnknown;
    const auto* type = types_.variable(root.module, root.symbol_address, is_thread_local);
    if (type == nullptr && is_thread_local) type = types_.variable_named(root.module, root.name);
    return intern("", {type}, false);
}

LinkId BlockTypes::of_block(NodeId block) {
    const Question question{.size = snapshot_.sizes[block],
                            .site = snapshot_.sites[block],
                            .class_name = snapshot_.classes[block]};
    return intern("", settle({}, Fit::kNone, question), false);
}

uint32_t BlockTypes::first_equivalent(LinkId source, uint32_t edge) const {
    const Layout& layout = (*this)[source].layout;
    const uint32_t offset = snapshot_.source_offsets[edge];
    if (!layout.is_known() || offset == Snapshot::kNoOffset) return Snapshot::kNoOffset;
    return static_cast<uint32_t>(symbols::Layouts::first_equivalent(layout, offset));
}

const BlockTypes::Slot& BlockTypes::slot(LinkId source, uint32_t offset) {
    static const Slot kNothing;
    const Layout layout = (*this)[source].layout;
    if (offset == Snapshot::kNoOffset) return kNothing;
    const auto [entry, is_new] = slots_.try_emplace(std::pair(layout, offset));
    Slot& found = entry->second;
    if (is_new) {
        found.pointers = layouts_.pointers_at(layout, offset);
        if (found.pointers.empty()) found.member = layouts_.member_at(layout, offset);
    }
    return found;
}

std::optional<LinkId> BlockTypes::follow(LinkId source, uint32_t edge, bool only_owning) {
    const NodeId target = snapshot_.targets[edge];
    const uint32_t offset = first_equivalent(source, edge);
    const Question question{snapshot_.sizes[target],
                            source,
                            offset,
                            snapshot_.target_offsets[edge],
                            snapshot_.sites[target],
                            snapshot_.classes[target],
                            only_owning ? 1U : 0U};
    uint64_t hash = question.size;
    for (const uint64_t part :
         {index_of(source), size_t{offset}, size_t{question.target_offset}, index_of(question.site),
          size_t{question.class_name} * 2 + question.only_owning}) {
        hash = (hash ^ part) * 0x9e3779b97f4a7c15;
    }
    auto& cached = answers_[hash >> (64 - kAnswerCacheBits)];
    if (cached.first != question) cached = {question, answer(question)};
    return cached.second;
}

std::optional<LinkId> BlockTypes::answer(const Question& question) {
    const Slot& declared = slot(question.source, question.source_offset);
    // The trace does not say which member of a union was in use, so take the one that the block fits best.
    const Pointer* best = nullptr;
    Layout layout;
    Fit best_fit = Fit::kNone;
    bool names_differ = false;
    bool types_differ = false;
    for (const Pointer& pointer : declared.pointers) {
        Layout candidate = pointer.target;
        const Fit fit = symbols::Layouts::fit(candidate, pointer.kind, question.target_offset,
                                              size_asked_for(candidate, question.target_offset, question));
        if (best == nullptr || fit > best_fit) {
            std::tie(best, layout, best_fit) = std::tuple(&pointer, candidate, fit);
            names_differ = types_differ = false;
        } else if (fit == best_fit) {
            names_differ |= pointer.member != best->member;
            types_differ |= candidate != layout;
        }
    }
    if (question.only_owning != 0) {
        const bool enters_well = best_fit == Fit::kExact || question.target_offset == 0;
        if (best == nullptr || best->kind == Pointer::Kind::kBorrowed || !enters_well) return std::nullopt;
    }
    std::string member = best != nullptr ? best->member : declared.member;
    if (types_differ) {
        // The code that allocated the block may tell the alternatives apart.
        const std::string allocated = layouts_.name_of(layout_of_site(question.site));
        const auto is_allocated = [&](const Pointer& pointer) {
            return layouts_.name_of(pointer.target) == allocated;
        };
        if (std::ranges::count_if(declared.pointers, is_allocated) == 1 && !allocated.empty()) {
            member = std::ranges::find_if(declared.pointers, is_allocated)->member;
            names_differ = false;
        }
        best_fit = Fit::kNone;
    }
    if (names_differ) member.resize(member.rfind('.') == std::string::npos ? 0 : member.rfind('.'));
    const bool is_internal =
        best != nullptr && best->kind == Pointer::Kind::kInternal && best_fit == Fit::kExact;
    return intern(member, settle(best_fit == Fit::kNone ? Layout{} : layout, best_fit, question),
                  is_internal);
}

// A block from before an attach has the size that malloc rounded the request up to. This undoes that, as far
// as it makes the elements fill the block.
uint64_t BlockTypes::size_asked_for(const Layout& layout, uint64_t offset, const Question& question) const {
    constexpr uint64_t kMaxRounding = 39;
    constexpr uint64_t kMinMappedBytes = 128 << 10;
    const uint64_t size = question.size;
    const uint64_t start = layout.container != nullptr ? 0 : offset;
    if (layout.element == nullptr || layout.element->size == 0 || layout.role == Layout::Role::kNode ||
        start + layout.element->size > size || !is_before_attach(trace_, question.site)) {
        return size;
    }
    const uint64_t rounding =
        size < kMinMappedBytes ? kMaxRounding : trace_.process().page_size + kMaxRounding;
    if (size - start - layout.element->size <= rounding) return start + layout.element->size;
    const uint64_t rest = (size - start) % layout.element->size;
    return rest <= rounding ? size - rest : size;
}

// Weighs the declared type of a pointer against what its target shows.
Layout BlockTypes::settle(const Layout& declared, Fit fit, const Question& question) {
    const auto fills_block = [&](const Layout& layout) {
        return layout.element != nullptr &&
               layout.start + layout.element->size == size_asked_for(layout, layout.start, question);
    };
    if (declared.storage == symbols::Storage::kClosure) {
        Layout closure = declared;
        closure.element = layout_of_site(question.site).element;
        return closure;
    }
    if (declared.container != nullptr) return declared;
    if (question.class_name != 0) {
        // The vtable may also be that of a first member, or of a class without debug information.
        const Layout dynamic = layout_of_class(question.class_name, question.site);
        if (!fills_block(declared) || fills_block(dynamic)) return dynamic;
    }
    if (fit == Fit::kExact) return declared;
    const Layout allocated = layout_of_site(question.site);
    const bool is_plausible = fit == Fit::kLoose && declared.start == 0 && declared.element->size != 0;
    if (is_plausible && !fills_block(allocated)) return declared;
    return allocated.is_known() ? allocated : declared;
}

Layout BlockTypes::layout_of_class(uint32_t class_name, SiteId site) {
    if (const auto known = class_layouts_.find(class_name); known != class_layouts_.end())
        return known->second;
    const std::string& name = snapshot_.class_names[class_name];
    Layout layout = layouts_.of_class(SIZE_MAX, name);
    for (const size_t module : own_modules(site)) {
        if (layout.element == nullptr || layout.element->size != 0) break;
        layout = layouts_.of_class(module, name);
    }
    return class_layouts_[class_name] = layout;
}

Layout BlockTypes::layout_of_site(SiteId site) {
    const Catalog& catalog = trace_.catalog();
    if (stack_sizes_.empty()) {
        std::vector<symbols::BlockSizes> by_site(catalog.sites.size());
        const auto add = [](symbols::BlockSizes& sizes, uint64_t size) {
            if (size != sizes.divisor) sizes = {std::gcd(sizes.divisor, size), std::max(sizes.largest, size)};
        };
        for (NodeId block = 0; block < snapshot_.blocks(); ++block)
            add(by_site[index_of(snapshot_.sites[block])], snapshot_.sizes[block]);
        for (size_t index = 0; index < by_site.size(); ++index) {
            if (by_site[index].largest == 0) continue;
            add(stack_sizes_[catalog.sites[index].stack], by_site[index].divisor);
            add(stack_sizes_[catalog.sites[index].stack], by_site[index].largest);
        }
    }
    StackId stack = catalog[site].stack;
    const auto [entry, is_new] = stack_layouts_.try_emplace(stack);
    if (!is_new) return entry->second;

    const symbols::BlockSizes sizes = stack_sizes_[stack];
    std::vector<symbols::ProgramTypes::Call> calls;  // of one frame, the innermost last
    std::span<const store::Location> locations;
    bool any_call = false;
    const auto next_call = [&]() -> std::optional<symbols::AllocatingCall> {
        for (; calls.empty(); stack = catalog[stack].caller) {
            if (stack == StackId::kEmpty) return std::nullopt;
            locations = trace_.frames().locations(catalog[stack].frame);
            std::vector<uint32_t> lines;
            for (const store::Location& location : locations) lines.push_back(location.line);
            const uint64_t inside_call = catalog[catalog[stack].frame].offset - 1;
            if (const auto module = module_of(stack)) calls = types_.calls_at(*module, inside_call, lines);
            // An allocator's own entry points say nothing, but other code without types breaks the trail.
            const std::string& function = trace_.frames()[locations.front().function];
            const bool is_allocator =
                !any_call && names_.is_wrapper(locations.front()) && function.find("std::") == function.npos;
            if (calls.empty() && !is_allocator) return std::nullopt;
        }
        any_call = true;
        const store::Location& location = locations[std::min(calls.size(), locations.size()) - 1];
        symbols::AllocatingCall call{std::move(calls.back()), names_.is_wrapper(location),
                                     trace_.frames()[location.file], location.line};
        calls.pop_back();
        return call;
    };
    return entry->second = symbols::allocation_type(types_, layouts_, sizes, next_call);
}

bool BlockTypes::is_back_pointer(LinkId source, uint32_t edge) {
    const Layout layout = (*this)[source].layout;
    const std::vector<Pointer>& pointers = slot(source, first_equivalent(source, edge)).pointers;
    return !pointers.empty() && std::ranges::all_of(pointers, [&](const Pointer& pointer) {
        return pointer.kind == Pointer::Kind::kBorrowed ||
               (pointer.kind == Pointer::Kind::kInternal && layout.container != nullptr);
    });
}

std::string BlockTypes::problem_of_root(size_t position) {
    const Root& root = snapshot_.roots[position];
    const bool has_module =
        root.kind == RootKind::kVariable || (root.kind == RootKind::kThreadStorage && !root.name.empty());
    return has_module ? types_.problem(root.module) : "";
}

std::string BlockTypes::problem_of_site(SiteId site) {
    const std::vector<size_t> modules = own_modules(site);
    return modules.empty() ? "" : types_.problem(modules.front());
}

}  // namespace memreel::query
