#include "server/saved_page.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "query/diff/diff.hpp"
#include "query/processes/processes.hpp"
#include "query/timeline/instant.hpp"
#include "server/describe.hpp"
#include "server/excerpt.hpp"
#include "server/page.hpp"
#include "server/routes.hpp"
#include "server/tree_json.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {
namespace {

// With the page's own 300 kB and the list of processes, these stay under 5 MB.
constexpr size_t kBytesForTraces = 3'300'000;
constexpr size_t kBytesForSources = 600'000;
constexpr size_t kMaxSavedProcesses = 12;
constexpr size_t kMaxSavedMarks = 24;

using RouteParameters = std::multimap<std::string, std::string, std::less<>>;

// `<` occurs only inside JSON's strings, where an escape keeps a name from ending the script element.
std::string for_script(const Json& json) { return absl::StrReplaceAll(json.text(), {{"<", "\\u003c"}}); }

// Collects a Saved of web/src/model/saved.ts by asking the viewer's own routes.
class PageSaver {
public:
    PageSaver(const SavedPageOptions& options, const query::Progress& progress)
        : options_(options),
          progress_(progress),
          workspace_{TraceCache(options.path), SourceRoots(options.source_roots)} {}

    Json save() {
        const std::string& main = workspace_.traces.main_name();
        const std::vector<std::string> others = other_traces();
        Json traces = Json::array();
        // The main trace may take half, and leaves what it does not need to the others.
        traces.push(trace_json(main, others.empty() ? kBytesForTraces : kBytesForTraces / 2));
        for (size_t i = 0; i < others.size(); ++i) {
            query::report_progress(progress_, i + 1, others.size() + 1);
            const size_t left = kBytesForTraces - std::min(kBytesForTraces, for_script(traces).size());
            const Json other = trace_json(others[i], left / (others.size() - i));
            if (for_script(other).size() <= left) traces.push(other);
        }
        return Json::object(
            {{"heap", options_.heap},
             {"traces", traces},
             {"processes", ask(processes_route, main, {{"order", family_size_ > 200 ? "heap" : "tree"}})},
             {"excerpts", excerpts_},
             {"licences", find_page_file("licences.txt")->content}});
    }

private:
    struct Graph {
        std::string id;
        std::string title;
        RouteParameters parameters;
    };

    template <class Use>
    auto with_request(const std::string& trace, RouteParameters parameters, Use use) {
        parameters.emplace("trace", trace);
        parameters.emplace("heap", options_.heap);
        const HttpRequest http{.query = std::move(parameters)};
        return use(Request(http, workspace_));
    }

    Json ask(Json (*route)(const Request&), const std::string& trace, RouteParameters parameters = {}) {
        return with_request(trace, std::move(parameters), route);
    }

    // The largest other processes of the recording that have the heap.
    std::vector<std::string> other_traces() {
        const std::string& main = workspace_.traces.main_name();
        query::ProcessFamily family = query::family_of(*workspace_.traces.open(main));
        family_size_ = family.images.size();
        std::ranges::stable_sort(family.images, std::greater(), &query::ProcessImage::peak_bytes);
        std::vector<std::string> names;
        for (const query::ProcessImage& image : family.images) {
            const std::filesystem::path path = image.path;
            if (names.size() + 1 == kMaxSavedProcesses) break;
            if (path.filename() == main || path.extension() != ".reel" || std::filesystem::is_symlink(path))
                continue;
            if (query::find_heaps(*workspace_.traces.open(path.filename()), options_.heap))
                names.push_back(path.filename());
        }
        return names;
    }

    std::vector<Graph> graphs_of(const std::string& name) {
        std::vector<Graph> graphs{
            {"peak", "The peak", {{"at", "peak"}}},
            {"end", "The end", {{"at", "end"}}},
            {"allocations", "All allocations", {{"at", "end"}, {"show", "allocated"}, {"weight", "count"}}}};
        if (options_.at && name == workspace_.traces.main_name())
            graphs.insert(graphs.begin(),
                          {"asked", "At " + clipped(*options_.at, 60), {{"at", *options_.at}}});
        const auto trace = workspace_.traces.open(name);
        const std::span<const query::Moment> marks = trace->marks();
        const size_t kept = std::min(marks.size(), kMaxSavedMarks);
        query::NoteFinder notes(*trace);
        // Of too many marks, the first, the last and some evenly spaced between them.
        for (size_t i = 0; i < kept; ++i) {
            const query::Moment& mark = marks[i * (marks.size() - 1) / std::max<size_t>(kept - 1, 1)];
            const std::string time = fmt::format("@{}", mark.events);
            graphs.push_back({time, clipped(notes.at(mark.step - 1).text, 60), {{"at", time}}});
        }
        return graphs;
    }

    Json trace_json(const std::string& name, size_t max_bytes) {
        const bool is_main = name == workspace_.traces.main_name();
        Json saved = Json::object(
            {{"info", ask(info_route, name, {{"heaps", "20"}})},
             {"findings", ask(findings_route, name)},
             {"timeline", ask(timeline_route, name, {{"columns", is_main ? "800" : "300"}, {"fine", "1"}})}});
        const std::vector<Graph> graphs = graphs_of(name);
        Json list = Json::array();
        for (size_t i = 0; i < graphs.size(); ++i) {
            const size_t left =
                max_bytes - std::min(max_bytes, for_script(saved).size() + for_script(list).size());
            // The first graphs are those that most readers look at, so they may take more than an equal
            // share.
            const size_t share = left / std::min<size_t>(graphs.size() - i, i < 4 ? 6 : SIZE_MAX);
            list.push(graph_json(name, graphs[i], std::min(share, kMaxListBytes)));
        }
        return saved.add("graphs", list);
    }

    Json graph_json(const std::string& name, const Graph& graph, size_t max_bytes) {
        constexpr double kLeastShare = 1e-4;
        RouteParameters parameters = graph.parameters;
        parameters.emplace("wrappers", "hide");
        return with_request(name, parameters, [&](const Request& request) {
            query::TreeQuestion question = tree_question(request);
            question.shape.depth = kMaxDepth;
            question.shape.least_share = kLeastShare;
            query::ComparedTree tree(request.trace(), question, std::nullopt);
            const double seconds = request.trace().seconds(
                query::instant_of(request.trace(), {request.at(), request.heap()}).time);
            for (size_t limit = kMaxNodes;; limit /= 2) {
                tree.keep_heaviest(limit);
                Json json = Json::object({{"id", graph.id},
                                          {"title", graph.title},
                                          {"seconds", seconds},
                                          {"tree", tree_json({}, tree.nodes(), {})}});
                add_places(json, tree.nodes());
                if (for_script(json).size() > max_bytes && limit > 1) continue;
                save_excerpts(tree.nodes());
                return json;
            }
        });
    }

    static std::string place_of(const query::TreeNode& node) {
        return fmt::format("{}:{}", clipped(node.file), node.line);
    }

    // Each node gets a position in a list of places, since many share one.
    static void add_places(Json& graph, std::span<const query::TreeNode> nodes) {
        std::vector<std::string> places;
        absl::flat_hash_map<std::string, size_t> positions;
        const Json place_of_node = Json::array(nodes, [&](const query::TreeNode& node) {
            const auto [known, added] =
                positions.try_emplace(node.file.empty() ? "" : place_of(node), places.size());
            if (added) places.push_back(known->first);
            return known->second;
        });
        graph.add({{"places", places}, {"place_of_node", place_of_node}});
    }

    // The heaviest nodes come first, in case there is not room for all.
    void save_excerpts(std::span<const query::TreeNode> nodes) {
        constexpr size_t kNodesWithSource = 300;
        constexpr uint64_t kLinesAround = 5;
        if (options_.source_roots.empty()) return;
        std::vector<query::TreeNode> heaviest(nodes.begin(), nodes.end());
        std::ranges::stable_sort(heaviest, std::greater(), &query::TreeNode::bytes);
        for (const query::TreeNode& node : page_of(heaviest, 0, kNodesWithSource)) {
            const std::string file(node.file);
            if (file.empty() || !excerpted_.insert(place_of(node)).second || !workspace_.sources.find(file))
                continue;
            const Json entry = std::vector<Json>{
                place_of(node), excerpt_json(workspace_.sources, file, node.line, kLinesAround)};
            excerpt_bytes_ += for_script(entry).size() + 1;
            if (excerpt_bytes_ <= kBytesForSources) excerpts_.push(entry);
        }
    }

    const SavedPageOptions& options_;
    const query::Progress& progress_;
    Workspace workspace_;
    size_t family_size_ = 0;
    absl::flat_hash_set<std::string> excerpted_;
    size_t excerpt_bytes_ = 0;
    Json excerpts_ = Json::array();
};

}  // namespace

std::string saved_page(const SavedPageOptions& options, const query::Progress& progress) {
    return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>memreel</title>
<link rel="icon" href="data:,">
<style>{}</style>
</head>
<body>
<div id="root"></div>
<noscript>This page needs JavaScript.</noscript>
<script id="saved" type="application/json">{}</script>
<script>{}</script>
</body>
</html>
)",
                       find_page_file("main.css")->content, for_script(PageSaver(options, progress).save()),
                       find_page_file("saved.js")->content);
}

}  // namespace memreel::server
