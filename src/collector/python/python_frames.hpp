#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <tuple>

#include "collector/code/code_map.hpp"
#include "collector/python/line_table.hpp"
#include "collector/python/source_outline.hpp"
#include "collector/rings/record_view.hpp"

namespace memreel::collector {

// The Python code of one image: turns a code object and an instruction into a frame. There is one frame for
// each function and line, however often its code is compiled. All belong to the module `[python]`.
class PythonFrames {
public:
    PythonFrames(CatalogBuilder& definitions, CodeMap& code) : definitions_(definitions), code_(code) {}

    // For ring::PythonEvent::kLines and kCode.
    void add_lines(const RecordView& record);
    void describe_code(const RecordView& record);

    // None for a frame that is no part of the program's stacks.
    std::optional<FrameId> frame_of(ring::MixedFrame frame);

    // What ring::PythonEvent::kCheck must say of this stack. Nothing if the stack is cut.
    std::optional<ring::Word> digest_of(StackId stack) const;
    // The function, file and line of its innermost Python frame.
    std::string describe(StackId stack) const;

private:
    struct Function {
        std::string name;
        std::string file;
        ring::Word digest;
    };
    struct Code {
        uint32_t function;
        PythonLines lines;
    };
    struct Line {
        uint32_t function;
        uint32_t line;
    };

    FrameId frame_at(Line line);
    const Line* line_of(FrameId frame) const;
    const SourceOutline& outline_of(const std::string& file);

    CatalogBuilder& definitions_;
    CodeMap& code_;
    ModuleId module_{};
    absl::flat_hash_map<uint32_t, std::string> coming_lines_;  // by ring
    absl::flat_hash_map<uint64_t, Code> codes_;                // by address
    std::vector<Function> functions_{{"[interpreter]", "", 0}};
    absl::flat_hash_map<std::pair<std::string, std::string>, uint32_t> function_numbers_;
    std::vector<Line> lines_;  // by a frame's offset, less one
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, FrameId> frames_;
    absl::flat_hash_map<std::string, SourceOutline> outlines_;
};

}  // namespace memreel::collector
