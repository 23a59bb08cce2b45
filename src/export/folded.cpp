#include "export/folded.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace memreel::exports {
namespace {

// The format has no escapes, and flamegraph.pl reads a number at the end of a name as a second count.
std::string folded_name(std::string_view function) {
    std::string name = function.empty() ? "[unnamed]" : printable(function);
    std::ranges::replace(name, ';', ':');
    const size_t before_number = name.find_last_not_of("0123456789.");
    if (before_number != std::string::npos && name[before_number] == ' ') name[before_number] = '_';
    return name;
}

// Stacks that differ only in their lines are one path here.
class NameTree {
public:
    NameTree(const store::Trace& trace, std::span<const uint64_t> weights) : frames_(trace.frames()) {
        const Catalog& catalog = trace.catalog();
        // A caller always comes before its callees.
        std::vector<bool> needed(weights.size());
        for (size_t stack = weights.size(); stack-- > 1;) {
            if (weights[stack] != 0) needed[stack] = true;
            if (needed[stack]) needed[index_of(catalog.stacks[stack].caller)] = true;
        }
        std::vector<size_t> node_of(weights.size());
        for (size_t stack = 1; stack < weights.size(); ++stack) {
            if (!needed[stack]) continue;
            size_t node = node_of[index_of(catalog.stacks[stack].caller)];
            for (const store::Location& location : frames_.locations(catalog.stacks[stack].frame)) {
                node = child_of(node, location.function);
            }
            node_of[stack] = node;
            nodes_[node].weight += weights[stack];
        }
    }

    void write(OutputFile& out) {
        std::string line;
        // Each with the length of its caller's line.
        std::vector<std::pair<size_t, size_t>> pending{{0, 0}};
        while (!pending.empty()) {
            const auto [index, length] = pending.back();
            pending.pop_back();
            Node& node = nodes_[index];
            line.resize(length);
            if (index != 0) line.append(length == 0 ? "" : ";").append(names_[node.name]);
            if (node.weight != 0) out.write(fmt::format("{} {}\n", line, node.weight));
            std::ranges::sort(node.children, std::greater(),
                              [&](size_t child) -> std::string_view { return frames_[nodes_[child].name]; });
            for (const size_t child : node.children) pending.emplace_back(child, line.size());
        }
    }

private:
    struct Node {
        store::NameId name{};
        uint64_t weight = 0;
        std::vector<size_t> children;
    };

    size_t child_of(size_t parent, store::NameId name) {
        const auto [found, added] = index_.try_emplace({parent, name}, nodes_.size());
        if (added) {
            nodes_[parent].children.push_back(found->second);
            nodes_.push_back({name});
            if (!names_.contains(name)) names_[name] = folded_name(frames_[name]);
        }
        return found->second;
    }

    const store::FrameConverter& frames_;
    std::vector<Node> nodes_{1};
    absl::flat_hash_map<std::pair<size_t, store::NameId>, size_t> index_;
    absl::flat_hash_map<store::NameId, std::string> names_;
};

}  // namespace

void write_folded(const ExportRequest& request, OutputFile& out) {
    const Catalog& catalog = request.trace.catalog();
    const std::vector<SiteTotal> totals = request.totals(request.at.step);
    std::vector<uint64_t> weights(catalog.stacks.size());
    for (size_t site = 0; site < totals.size(); ++site)
        weights[index_of(catalog.sites[site].stack)] += totals[site].*request.metric;
    NameTree(request.trace, weights).write(out);
    if (weights[0] != 0) out.write(fmt::format("[no stack] {}\n", weights[0]));
}

}  // namespace memreel::exports
