#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "model/managed_code.hpp"
#include "store/sections/symbol_batch.hpp"

namespace memreel::store {

// A function or file name. Equal names have equal ids.
enum class NameId : uint32_t { kNone };

struct Location {
    NameId function{};
    NameId file{};
    uint32_t line = 0;

    auto operator<=>(const Location&) const = default;
};

// Turns frames into functions, files and lines. It has a name for every frame from the start, so a trace is
// usable before its symbols are written: without its module a frame is `module#3+0x1a2b`, and without a
// symbol it is `libfoo.so+0x1a2b`. Modules and symbols only improve the names. A frame keeps its id, and a
// NameId keeps its text.
class FrameConverter {
public:
    explicit FrameConverter(std::span<const Frame> frames, std::vector<Module> modules = {});
    FrameConverter(const FrameConverter&) = delete;
    FrameConverter& operator=(const FrameConverter&) = delete;

    // Indexed by ModuleId.
    void set_modules(std::vector<Module> modules);
    // Call this after set_modules(), since the modules say which frames are managed.
    void set_managed_code(ManagedCode code);
    void add_symbols(const SymbolBatch& batch);

    // Returns the real function, and then those inlined into it. The result is never empty.
    std::span<const Location> locations(FrameId frame) const {
        const Chain& chain = chains_[index_of(frame)];
        return {&locations_[chain.first], chain.size};
    }
    bool has_symbol(FrameId frame) const { return chains_[index_of(frame)].has_symbol; }

    const ManagedCode& managed_code() const { return managed_code_; }
    // Returns kNone unless the frame is managed and the trace has its metadata.
    FunctionId function_of(FrameId frame) const;

    const std::string& operator[](NameId name) const { return names_[index_of(name)]; }
    size_t name_count() const { return names_.size(); }

    std::span<const Module> modules() const { return modules_; }
    // Returns the module's file name without its folder.
    std::string module_name(ModuleId module) const;
    // Says why the module's symbols could not be read. It is empty if they could.
    std::string_view module_problem(ModuleId module) const;

private:
    struct Chain {
        uint32_t first = 0;
        uint16_t size = 0;
        bool has_symbol = false;
    };

    bool is_managed(ModuleId module) const;
    NameId intern(std::string_view text);
    void use_placeholder(size_t frame);

    std::span<const Frame> frames_;
    std::vector<Module> modules_;
    ManagedCode managed_code_;
    std::vector<Chain> chains_;
    std::vector<Location> locations_;
    std::deque<std::string> names_;
    absl::flat_hash_map<std::string_view, NameId> name_ids_;
    absl::flat_hash_map<ModuleId, std::string> problems_;
};

}  // namespace memreel::store
