#include "export/aot_profile.hpp"

#include "mono/aot_format.hpp"

namespace memreel::exports {
namespace {

class ProfileBuilder {
public:
    explicit ProfileBuilder(const ManagedCode& code)
        : code_(code),
          modules_(code.assemblies.size()),
          types_(code.types.size()),
          added_(code.methods.size()) {
        for (const ManagedType& type : code.types)
            has_spelling_.push_back(type.is_class && !code[type.assembly].is_dynamic &&
                                    can_spell(type.arguments));
    }

    void add(FunctionId id) {
        const ManagedMethod& method = code_[id];
        if (added_[index_of(id)] || method.is_wrapper() || method.token == 0 ||
            !has_spelling_[index_of(method.type)])
            return;
        added_[index_of(id)] = true;
        const aot::Index type = add_type(method.type);
        std::optional<aot::Index> instance;
        if (can_spell(method.arguments)) {
            for (const TypeId argument : method.arguments) add_type(argument);
            instance = add_instance(method.arguments);
        }
        profile_.add(aot::Method{type, instance, static_cast<int32_t>(method.parameters), method.name,
                                 method.signature});
    }

    const aot::Profile& profile() const { return profile_; }

private:
    bool can_spell(const std::vector<TypeId>& arguments) const {
        return std::ranges::all_of(arguments, [&](TypeId type) { return has_spelling_[index_of(type)]; });
    }

    std::optional<aot::Index> add_instance(const std::vector<TypeId>& arguments) {
        if (arguments.empty()) return std::nullopt;
        aot::Instance instance;
        for (const TypeId argument : arguments) instance.types.push_back(*types_[index_of(argument)]);
        return profile_.add(std::move(instance));
    }

    // Its module, then its arguments, then the type.
    aot::Index add_type(TypeId wanted) {
        std::vector<std::pair<TypeId, size_t>> pending{{wanted, 0}};  // with the next argument
        while (!pending.empty()) {
            const auto [id, next] = pending.back();
            const ManagedType& type = code_[id];
            std::optional<aot::Index>& module = modules_[index_of(type.assembly)];
            if (!module)
                module = profile_.add(aot::Module{code_[type.assembly].name, code_[type.assembly].mvid});
            if (types_[index_of(id)]) {
                pending.pop_back();
            } else if (next < type.arguments.size()) {
                ++pending.back().second;
                pending.emplace_back(type.arguments[next], 0);
            } else {
                types_[index_of(id)] =
                    profile_.add(aot::Type{*module, add_instance(type.arguments), type.name});
            }
        }
        return *types_[index_of(wanted)];
    }

    const ManagedCode& code_;
    aot::Profile profile_;
    std::vector<std::optional<aot::Index>> modules_;  // by AssemblyId
    std::vector<std::optional<aot::Index>> types_;    // by TypeId
    std::vector<bool> has_spelling_;                  // by TypeId
    std::vector<bool> added_;                         // by FunctionId
};

}  // namespace

void write_aot_profile(const ExportRequest& request, OutputFile& out) {
    const store::Trace& trace = request.trace;
    if (trace.count_notes({NoteKind::kCodeLoad}) == 0) {
        throw Error(
            "{} has no managed code; record `mono`, or a host that calls mono_profiler_load(\"memreel\")",
            trace.path());
    }
    const ManagedCode& code = trace.frames().managed_code();
    ProfileBuilder builder(code);
    trace.for_each_note(
        {NoteKind::kCodeLoad},
        [&](const Note& note) {
            if (note.value >= code.methods.size())
                throw Error("{} is damaged: it lacks the metadata of a method", trace.path());
            builder.add(static_cast<FunctionId>(note.value));
        },
        0, request.at.step);
    out.write(aot::encode(builder.profile()));
}

}  // namespace memreel::exports
