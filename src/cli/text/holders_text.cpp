#include "cli/text/holders_text.hpp"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "cli/text/terminal.hpp"
#include "cli/text/wording.hpp"

namespace memreel::cli {
namespace {

using query::Holder;

constexpr size_t kLeaksBesideHolders = 5;
constexpr size_t kMaxAlignedWidth = 48;
constexpr size_t kMinDetailWidth = 40;

// A line of a listing: the first two parts are aligned with those of the other lines.
struct ListingLine {
    std::string size;
    std::string name;
    std::string detail;
    std::vector<std::string> below;
};

void print_listing(const std::vector<ListingLine>& lines) {
    size_t size_width = 0;
    size_t name_width = 0;
    for (const ListingLine& line : lines) {
        size_width = std::max(size_width, width_of(line.size));
        if (!line.detail.empty() && width_of(line.name) <= kMaxAlignedWidth)
            name_width = std::max(name_width, width_of(line.name));
    }
    for (const ListingLine& line : lines) {
        const std::string name = line.detail.empty() ? line.name : pad(line.name, name_width) + "   ";
        print("  {:>{}}  {}{}\n", line.size, size_width, name,
              line.detail.empty() ? "" : styled(Style::kCyan, line.detail));
        for (const std::string& text : line.below)
            print("  {:{}}    {}\n", "", size_width, styled(Style::kDim, text));
    }
}

std::string signed_bytes(int64_t bytes) {
    return (bytes < 0 ? "-" : bytes > 0 ? "+" : "") + format_bytes(static_cast<uint64_t>(std::abs(bytes)));
}

// Long template arguments give way, so that what follows them stays on the line.
std::string type_text(const std::string& type) {
    return fit(printable(type), std::max(kMinDetailWidth, terminal_width() * 3 / 5));
}

std::vector<ListingLine> leak_lines(const store::Trace& trace, std::span<const query::LeakGroup> all,
                                    query::SiteNames& names, size_t limit, size_t frames) {
    const auto groups = all.first(std::min(limit, all.size()));
    std::vector<StackId> stacks;
    size_t count_width = 0;
    const auto count_of = [](const query::LeakGroup& group) {
        return counted(group.count, group.is_cycle ? "cycle" : "block");
    };
    for (const query::LeakGroup& group : groups) {
        stacks.push_back(group.stack);
        count_width = std::max(count_width, count_of(group).size());
    }
    const auto callers = names.distinct_callers(stacks, frames);

    std::vector<ListingLine> lines;
    for (const query::LeakGroup& group : groups) {
        const std::string what = group.cycle.empty() ? group.type : absl::StrJoin(group.cycle, " → ");
        ListingLine line{format_bytes(group.bytes),
                         pad(count_of(group), count_width) + (what.empty() ? "" : "  " + type_text(what)),
                         "made in " + describe_location(trace, names.allocation_site(group.stack))};
        std::vector<store::Location> shown = names.callers(group.stack, frames);
        // The caller that tells this stack from the others may be further out.
        const std::vector<store::Location>& distinct = callers[lines.size()];
        if (frames > 1 && distinct.size() > 2 && distinct[1] == store::Location{} &&
            std::ranges::find(shown, distinct[2]) == shown.end())
            shown.insert(shown.end(), {distinct[1], distinct[2]});
        const std::vector<std::string> chain = describe_callers(trace, shown);
        if (chain.size() > 1)
            line.below.push_back("called from " + absl::StrJoin(chain.begin() + 1, chain.end(), " ← "));
        if (frames != 0 && !group.is_cycle && group.blocks > group.count) {
            line.below.push_back(fmt::format(
                "including {} in {} that {} to", format_bytes(group.bytes - group.own_bytes),
                counted(group.blocks - group.count, "block"), group.count == 1 ? "it points" : "they point"));
        }
        lines.push_back(std::move(line));
    }
    uint64_t rest = 0;
    for (const query::LeakGroup& group : all.subspan(groups.size())) rest += group.bytes;
    if (groups.size() < all.size())
        lines.push_back({format_bytes(rest), "in " + counted(all.size() - groups.size(), "more group")});
    return lines;
}

// Lays out the tree of holders. A holder that only passes its bytes on to one other shares its line.
class HolderListing {
public:
    HolderListing(const Holder& top, bool is_comparison, double min_share) : is_comparison_(is_comparison) {
        uint64_t total = 0;
        for (const Holder& root : top.children) total += weight(root);
        threshold_ = std::max<uint64_t>(
            static_cast<uint64_t>(std::ceil(min_share * static_cast<double>(total))), is_comparison ? 1 : 0);
        add_children(top, 0);
    }

    std::vector<ListingLine> lines;

private:
    // In a comparison, a holder matters even if the changes below it cancel out.
    uint64_t weight(const Holder& holder) const {
        if (!is_comparison_) return holder.bytes;
        uint64_t change = std::max(holder.own_bytes, holder.earlier_own_bytes) -
                          std::min(holder.own_bytes, holder.earlier_own_bytes);
        for (const Holder& child : holder.children) change += weight(child);
        return std::max(change, static_cast<uint64_t>(std::abs(holder.delta_bytes())));
    }
    bool is_shown(const Holder& holder) const { return weight(holder) >= threshold_; }
    std::string size_of(const Holder& holder) const {
        return is_comparison_ ? signed_bytes(holder.delta_bytes()) : format_bytes(holder.bytes);
    }

    // The one child that is worth a line, if the others together are not.
    const Holder* only_child(const Holder& holder) const {
        const Holder* only = nullptr;
        uint64_t others = 0;
        for (const Holder& child : holder.children) {
            if (only == nullptr && is_shown(child)) {
                only = &child;
            } else {
                others += weight(child);
            }
        }
        return others < std::max<uint64_t>(threshold_, 1) ? only : nullptr;
    }

    std::string times(const Holder& holder, uint64_t count) const {
        if (is_comparison_ && holder.own_count == 0) return "no more ";
        return count > 1 ? format_count(count) + " × " : "";
    }

    std::string describe(const Holder& holder) const {
        if (holder.is_container) return type_text(holder.type);
        if (!holder.type.empty()) return times(holder, holder.objects) + type_text(holder.type);
        if (holder.site_name.empty()) return "";
        return fmt::format("{} made in {}", counted(holder.own_count, "block"), printable(holder.site_name));
    }

    void add(const Holder& first, size_t indent) {
        const Holder* holder = &first;
        std::vector<std::string> path;
        while (true) {
            if (!holder->label.empty()) path.push_back(printable(holder->label));
            const Holder* next = only_child(*holder);
            const bool passes_on = next != nullptr && !holder->is_container && holder->own_count <= 1 &&
                                   weight(*holder) - weight(*next) < std::max<uint64_t>(threshold_, 1) &&
                                   next->kind != query::HolderKind::kShared &&
                                   (!next->label.empty() || holder->type.empty());
            if (!passes_on) break;
            holder = next;
        }
        ListingLine line{size_of(*holder), absl::StrJoin(path, " → "), describe(*holder)};

        const Holder* elements = holder->is_container ? only_child(*holder) : nullptr;
        if (elements != nullptr && elements->label.empty() && !elements->is_container) {
            line.detail += ", " + describe(*elements);
            holder = elements;
        } else if (holder->is_container && holder->objects != 0) {
            line.detail += ", " + counted(holder->objects, "entry", "entries");
        } else if (holder->is_container && holder->own_count > 2) {
            line.detail += ", " + counted(holder->own_count, "block");
        }
        if (is_comparison_)
            line.detail +=
                fmt::format("{}now {}", line.detail.empty() ? "" : ", ", format_bytes(first.bytes));
        if (line.name.empty()) line.name = "→ " + styled(Style::kCyan, std::exchange(line.detail, ""));
        line.name.insert(0, 2 * indent, ' ');
        lines.push_back(std::move(line));
        add_children(*holder, indent + 1);
    }

    void add_children(const Holder& holder, size_t indent) {
        Holder rest;
        size_t hidden = 0;
        uint64_t hidden_weight = 0;
        for (const Holder& child : holder.children) {
            if (is_shown(child)) {
                add(child, indent);
            } else if (!is_comparison_ || weight(child) != 0) {
                rest.bytes += child.bytes;
                rest.earlier_bytes += child.earlier_bytes;
                hidden_weight += weight(child);
                ++hidden;
            }
        }
        if (hidden != 0 && (indent == 0 || hidden_weight >= threshold_))
            lines.push_back(
                {size_of(rest), std::string(2 * indent, ' ') + "in " +
                                    counted(hidden, indent == 0 ? "smaller root" : "smaller holder")});
    }

    bool is_comparison_;
    uint64_t threshold_ = 0;
};

std::string describe_snapshot(const query::ChosenSnapshot& chosen) {
    return fmt::format("{}: {} in {}", describe_snapshot_time(chosen), format_bytes(chosen.snapshot.bytes),
                       counted(chosen.snapshot.blocks, "block"));
}

void print_section(std::string_view title, const std::string& size) {
    print("{}\n", styled(Style::kBold, fmt::format("{} {}", title, size)));
}

}  // namespace

void print_snapshot_heading(const query::ChosenSnapshot& chosen) {
    print("Snapshot {}\n\n", describe_snapshot(chosen));
}

std::string describe_snapshot_time(const query::ChosenSnapshot& chosen) {
    std::string text = fmt::format("{} ({}", printable(query::describe_trigger(chosen.snapshot)),
                                   format_seconds(chosen.seconds));
    if (chosen.distance && *chosen.distance != 0) {
        text += fmt::format(", {} {} the time asked for", format_seconds(std::abs(*chosen.distance)),
                            *chosen.distance < 0 ? "before" : "after");
    }
    return text + ")";
}

void warn_of_caveats(const query::ChosenSnapshot& chosen) {
    flush_stdout();
    for (const std::string& caveat : chosen.caveats) warn(caveat);
}

void print_leaks(const store::Trace& trace, const query::Leaks& leaks, query::SiteNames& names, size_t limit,
                 size_t frames) {
    print_snapshot_heading(leaks.chosen);
    if (leaks.lost_count == 0) {
        print("{}\n",
              styled(Style::kBold, leaks.suppressed_count == 0 ? "Nothing is lost" : "Nothing else is lost"));
    } else {
        print_section("Lost", fmt::format("{} in {}", format_bytes(leaks.lost_bytes),
                                          counted(leaks.lost_count, "block")));
        print_listing(leak_lines(trace, leaks.groups, names, limit, frames));
    }
    print_section("Held", fmt::format("{} in {}", format_bytes(leaks.reachable_bytes),
                                      counted(leaks.reachable_count, "block")));
    if (leaks.reachable_count != 0) print("  `memreel holders` shows by what\n");
}

void print_holders(const store::Trace& trace, const query::Holders& holders, query::SiteNames& names,
                   double min_share) {
    const Holder& top = holders.top;
    if (holders.earlier) {
        print("Snapshot {}\nCompared with the one {}\n\n", describe_snapshot(holders.chosen),
              describe_snapshot(*holders.earlier));
        const auto change = [](uint64_t now, uint64_t before) {
            return now == before ? "as before, " + format_bytes(now)
                                 : fmt::format("{}, now {}", signed_bytes(static_cast<int64_t>(now - before)),
                                               format_bytes(now));
        };
        if (holders.lost_bytes != 0 || holders.earlier_lost_bytes != 0)
            print_section("Lost", change(holders.lost_bytes, holders.earlier_lost_bytes));
        print_section("Held", change(top.bytes, top.earlier_bytes));
    } else {
        print_snapshot_heading(holders.chosen);
        if (!holders.leaks.empty()) {
            print_section("Lost", format_bytes(holders.lost_bytes));
            print_listing(leak_lines(trace, holders.leaks, names, kLeaksBesideHolders, 0));
        }
        print_section("Held", format_bytes(top.bytes));
    }
    print_listing(HolderListing(top, holders.earlier.has_value(), min_share).lines);
}

void print_holder_path(const store::Trace& trace, const query::HolderPath& path, query::SiteNames& names) {
    print_snapshot_heading(path.chosen);
    const query::PathStep& block = path.block;
    print("{}\n", styled(Style::kBold, fmt::format("{} at {}, made in {}, is {}", format_bytes(block.size),
                                                   format_address(block.address), printable(block.site_name),
                                                   path.leak ? "lost, as part of" : "held by")));
    if (path.leak) return print_listing(leak_lines(trace, {&*path.leak, 1}, names, 1, 0));
    std::vector<ListingLine> lines;
    for (const query::PathStep& step : path.steps) {
        if (step.skipped != 0) lines.push_back({"", "→ …", counted(step.skipped, "more block")});
        const std::string what =
            step.type.empty() ? "made in " + printable(step.site_name) : type_text(step.type);
        if (lines.empty()) {
            lines.push_back({format_address(step.address), printable(step.label)});
        } else {
            lines.push_back({format_address(step.address), "→ " + printable(step.label),
                             what + ", " + format_bytes(step.size)});
        }
    }
    print_listing(lines);
}

}  // namespace memreel::cli
