#include "store/sections/frame_converter.hpp"

#include <fmt/compile.h>

namespace memreel::store {

FrameConverter::FrameConverter(std::span<const Frame> frames, std::vector<Module> modules)
    : frames_(frames), chains_(frames.size()) {
    name_ids_.reserve(frames.size());
    intern("");
    set_modules(std::move(modules));
}

void FrameConverter::set_modules(std::vector<Module> modules) {
    modules_ = std::move(modules);
    for (size_t frame = 0; frame < frames_.size(); ++frame) {
        if (!chains_[frame].has_symbol) use_placeholder(frame);
    }
}

void FrameConverter::set_managed_code(ManagedCode code) {
    managed_code_ = std::move(code);
    for (size_t frame = 0; frame < frames_.size(); ++frame) {
        if (!is_managed(frames_[frame].module) || frames_[frame].offset >= managed_code_.methods.size())
            continue;
        const FunctionId function = function_of(static_cast<FrameId>(frame));
        chains_[frame] = {static_cast<uint32_t>(locations_.size()), 1, true};
        locations_.push_back(
            {intern(function == FunctionId::kNone ? "[trampoline]" : managed_code_[function].full_name)});
    }
}

FunctionId FrameConverter::function_of(FrameId frame) const {
    const auto [module, offset] = frames_[index_of(frame)];
    const bool is_known = is_managed(module) && offset < managed_code_.methods.size();
    return is_known ? static_cast<FunctionId>(offset) : FunctionId::kNone;
}

bool FrameConverter::is_managed(ModuleId module) const {
    return index_of(module) < modules_.size() && modules_[index_of(module)].kind == ModuleKind::kManaged;
}

void FrameConverter::add_symbols(const SymbolBatch& batch) {
    for (const auto& [module, problem] : batch.problems) problems_[module] = problem;
    for (const auto& [frame, chain] : batch.frames) {
        if (index_of(frame) >= chains_.size()) throw Error("it names a frame that does not exist");
        if (chain.empty()) continue;
        chains_[index_of(frame)] = {static_cast<uint32_t>(locations_.size()),
                                    static_cast<uint16_t>(chain.size()), true};
        for (const SourceLocation& source : chain) {
            locations_.push_back({intern(source.function), intern(source.file), source.line});
        }
    }
}

std::string FrameConverter::module_name(ModuleId module) const {
    if (module == ModuleId::kNone) return "(no module)";
    if (index_of(module) >= modules_.size()) return fmt::format("module#{}", index_of(module));
    const Module& known = modules_[index_of(module)];
    return known.path.substr(known.path.find_last_of(known.kind == ModuleKind::kPe ? "/\\" : "/") + 1);
}

std::string_view FrameConverter::module_problem(ModuleId module) const {
    const auto found = problems_.find(module);
    return found == problems_.end() ? std::string_view() : found->second;
}

NameId FrameConverter::intern(std::string_view text) {
    if (const auto found = name_ids_.find(text); found != name_ids_.end()) return found->second;
    const auto id = static_cast<NameId>(names_.size());
    name_ids_.emplace(names_.emplace_back(text), id);
    return id;
}

void FrameConverter::use_placeholder(size_t frame) {
    const auto [module, offset] = frames_[frame];
    const std::string name = frame == index_of(FrameId::kTruncated)       ? "[truncated]"
                             : frame == index_of(FrameId::kUnwindStopped) ? "[no unwind info]"
                             : module == ModuleId::kNone
                                 ? fmt::format("{:#x}", offset)
                                 : fmt::format(FMT_COMPILE("{}+{:#x}"), module_name(module), offset);
    chains_[frame] = {static_cast<uint32_t>(locations_.size()), 1, false};
    locations_.push_back({.function = intern(name)});
}

}  // namespace memreel::store
