#include <algorithm>
#include <vector>

#include "query/graph/holders.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {
namespace {

uint64_t weight_of(const query::Holder& holder) { return std::max(holder.bytes, holder.earlier_bytes); }

void collect_weights(const query::Holder& holder, std::vector<uint64_t>& weights) {
    weights.push_back(weight_of(holder));
    for (const query::Holder& child : holder.children) collect_weights(child, weights);
}

// Writes holders in the form of any other tree, with more about each in a list beside it.
class HolderWriter {
public:
    // Takes the holders that weigh more than `cutoff`.
    HolderWriter(const Catalog& catalog, const query::Holders& holders, uint64_t cutoff)
        : catalog_(catalog), is_compared_(holders.earlier.has_value()), cutoff_(cutoff) {
        add(holders.top, 0);
    }

    Json json() const {
        return Json::object(
            {{"path", Json::array()}, {"names", names_}, {"nodes", nodes_}, {"details", details_}});
    }

private:
    void add(const query::Holder& holder, size_t depth) {
        query::TreeNode::Pruned pruned;
        for (const query::Holder& child : holder.children) {
            if (weight_of(child) <= cutoff_)
                pruned = {pruned.children + 1, pruned.bytes + child.bytes, pruned.count + child.count};
        }
        std::vector<uint64_t> row{depth,           count_++,     holder.bytes, holder.count,
                                  pruned.children, pruned.bytes, pruned.count};
        if (is_compared_) row.insert(row.end(), {holder.earlier_bytes, holder.earlier_count});
        nodes_.push(row);
        names_.push(
            std::vector<Json>{key_text(query::key_of(holder.identity)), clipped(holder.name(), 160), ""});
        details_.push(
            Json::object({{"type", clipped(holder.type)},
                          {"site", clipped(holder.site_name, 160)},
                          {"stack", holder.site ? Json(index_of(catalog_[*holder.site].stack)) : Json()},
                          {"referrers", sentences_json(page_of(holder.referrers, 0, 5))}}));
        for (const query::Holder& child : holder.children) {
            if (weight_of(child) > cutoff_) add(child, depth + 1);
        }
    }

    const Catalog& catalog_;
    bool is_compared_;
    uint64_t cutoff_;
    size_t count_ = 0;
    Json names_ = Json::array(), nodes_ = Json::array(), details_ = Json::array();
};

}  // namespace

// What keeps the blocks of a snapshot alive: the largest holders, as a tree. With `since`, each also has its
// figures in that earlier snapshot.
Json holders_route(const Request& request) {
    const store::Trace& trace = request.trace();
    query::HoldersQuestion question{request.snapshot(), request.texts("focus")};
    question.since = request.optional_text("since");
    const query::Holders holders = query::find_holders(trace, question);

    std::vector<uint64_t> weights;
    collect_weights(holders.top, weights);
    std::ranges::sort(weights, std::greater());
    for (size_t limit = 4000;; limit /= 2) {
        Json answer =
            HolderWriter(trace.catalog(), holders, limit < weights.size() ? weights[limit] : 0).json();
        if (answer.text().size() <= kMaxListBytes)
            return answer.add(
                {{"snapshot", chosen_json(holders.chosen)}, {"lost_bytes", holders.lost_bytes}});
    }
}

}  // namespace memreel::server
