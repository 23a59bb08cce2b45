#pragma once

#include <elfutils/libdwfl.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collector/attach/target_memory.hpp"
#include "collector/attach/walk_start.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// The modules of a running process, and the stacks of its threads, as libdw sees them from outside. A file is
// opened on first use. One that was deleted or replaced, as by an upgrade, is read from the process's memory.
class TargetModules {
public:
    struct Module {
        Dwfl_Module* handle = nullptr;
        std::string path;
        Range range;

        std::string_view file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
    };
    using Functions = std::map<std::string_view, Range>;

    struct Frame {
        uint64_t pc = 0;
        // It is the innermost, or a signal came at `pc`. Otherwise `pc` follows a call.
        bool is_interrupted = false;
    };
    struct Stack {
        std::vector<Frame> frames;  // from the innermost
        bool is_whole = false;
    };

    TargetModules(uint32_t pid, const TargetMemory& memory);
    TargetModules(const TargetModules&) = delete;
    TargetModules& operator=(const TargetModules&) = delete;

    const std::vector<Module>& all() const { return modules_; }
    // Its global functions. With `only`, just those of that name.
    Functions functions_of(const Module& module, std::string_view only = {}) const;
    bool has_constant_text(const Module& module, std::string_view text) const;
    // The bytes from the end of its code to the end of that page, which can be run and are never used.
    Range spare_code_of(const Module& module) const;

    // Opens all that a walk may need, so that walks are quick.
    void prepare_walks() const;
    Stack walk(const WalkStart& start);

private:
    static int find_elf(Dwfl_Module* module, void** self, const char* path, Dwarf_Addr start, char** name,
                        Elf** elf);
    bool read_word(uint64_t address, uint64_t& word);
    bool add_frame(Dwfl_Frame* state);

    uint32_t pid_;
    const TargetMemory& memory_;
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
    std::vector<Module> modules_;
    Range vdso_;
    bool can_walk_ = false;

    // Of the walk that is under way.
    WalkStart start_;
    std::optional<WalkStart> next_start_;
    Stack stack_;
    uint64_t page_address_ = 0;
    std::string page_;
};

}  // namespace memreel::collector
