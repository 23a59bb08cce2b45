#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "query/graph/nodes.hpp"
#include "query/sites/stacks.hpp"
#include "symbols/types/allocation_type.hpp"

namespace memreel::query {

// Positions in the tables of a BlockTypes. Equal things have equal ids.
enum class TextId : uint32_t { kEmpty };
enum class LinkId : uint32_t { kUnknown };

// How a block was reached, and what that makes it.
struct Link {
    TextId member{};  // of the block before, or of the variable
    symbols::Layout layout;
    TextId type{};
    bool is_internal = false;  // the block before belongs to the same container
};

// Gives the blocks of one snapshot their types, from three sources: the declared type of the pointer that
// leads to a block, the vtable that it points to, and the code that allocated it.
class BlockTypes {
public:
    BlockTypes(const store::Trace& trace, const Snapshot& snapshot, const symbols::SymbolSearch& search,
               SiteNames& names);

    const Link& operator[](LinkId link) const { return links_[index_of(link)]; }
    const std::string& operator[](TextId text) const { return texts_[index_of(text)]; }
    TextId text_id(const std::string& text);

    LinkId of_root(size_t root);
    // What a block shows by itself, whatever points to it.
    LinkId of_block(NodeId block);
    // For an edge of a block that was reached by `source`. With `only_owning`, there is none unless the
    // edge is declared as a pointer that owns its target, and enters the target where such a pointer would.
    std::optional<LinkId> follow(LinkId source, uint32_t edge, bool only_owning);
    // Whether the edge is declared to own nothing: a weak pointer, or a container's link back to its owner.
    bool is_back_pointer(LinkId source, uint32_t edge);

    // Why the module that has the variable, or that allocated the blocks, gives no types. Empty if it does.
    std::string problem_of_root(size_t root);
    std::string problem_of_site(SiteId site);

private:
    // What is declared at one offset of a layout.
    struct Slot {
        std::vector<symbols::Pointer> pointers;
        std::string member;
    };
    // All that the result of follow() depends on.
    struct Question {
        uint64_t size = 0;
        LinkId source{};
        uint32_t source_offset = 0;
        uint32_t target_offset = 0;
        SiteId site{};
        uint32_t class_name = 0;
        uint32_t only_owning = 2;  // neither, so that an empty entry matches nothing

        bool operator==(const Question&) const = default;
    };

    std::vector<symbols::ModuleQuery> list_modules();
    std::optional<size_t> module_of(StackId stack) const;
    std::vector<size_t> own_modules(SiteId site);
    LinkId intern(const std::string& member, const symbols::Layout& layout, bool is_internal);
    uint32_t first_equivalent(LinkId source, uint32_t edge) const;
    const Slot& slot(LinkId source, uint32_t offset);
    std::optional<LinkId> answer(const Question& question);
    uint64_t size_asked_for(const symbols::Layout& layout, uint64_t offset, const Question& question) const;
    symbols::Layout settle(const symbols::Layout& declared, symbols::Fit fit, const Question& question);
    symbols::Layout layout_of_class(uint32_t class_name, SiteId site);
    symbols::Layout layout_of_site(SiteId site);

    const store::Trace& trace_;
    const Snapshot& snapshot_;
    SiteNames& names_;
    std::vector<std::optional<size_t>> trace_modules_;  // by ModuleId: its position in `types_`
    symbols::ProgramTypes types_;
    symbols::Layouts layouts_;

    std::vector<std::string> texts_{""};
    absl::flat_hash_map<std::string, TextId> text_ids_{{"", TextId::kEmpty}};
    std::vector<Link> links_;
    absl::flat_hash_map<std::tuple<TextId, symbols::Layout, bool>, LinkId> link_ids_;
    absl::node_hash_map<std::pair<symbols::Layout, uint32_t>, Slot> slots_;
    absl::flat_hash_map<uint32_t, symbols::Layout> class_layouts_;
    absl::flat_hash_map<StackId, symbols::Layout> stack_layouts_;
    absl::flat_hash_map<StackId, symbols::BlockSizes> stack_sizes_;
    // Most edges of a large heap ask one of a few questions. This cache has one place for each hash.
    std::vector<std::pair<Question, std::optional<LinkId>>> answers_;
};

}  // namespace memreel::query
