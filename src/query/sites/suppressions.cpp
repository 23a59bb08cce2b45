#include "query/sites/suppressions.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <fstream>

#include "names/pattern.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxSuppressionFileBytes = size_t{1} << 20;
constexpr size_t kMaxQuoteLength = 60;

// Read as a stream, since it may be a pipe.
std::string text_of(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string text(kMaxSuppressionFileBytes + 1, '\0');
    file.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (!file.is_open() || file.bad()) throw errno_error("cannot read {}", path);
    text.resize(static_cast<size_t>(file.gcount()));
    if (text.size() > kMaxSuppressionFileBytes)
        throw Error("{} is over 1 MiB, too large for a suppression file", path);
    if (text.find('\0') != std::string::npos) throw Error("{} is not plain text; save it as UTF-8", path);
    return text;
}

// Finds each stack's rule, and looks at each frame and stack at most once.
class Matcher {
public:
    Matcher(const store::Trace& trace, std::span<Suppression> rules)
        : catalog_(trace.catalog()), frames_(trace.frames()), rules_(rules) {}

    Suppression* of(StackId stack) {
        std::vector<StackId> passed;
        Suppression* rule = nullptr;
        for (; stack != StackId::kEmpty && rule == nullptr; stack = catalog_[stack].caller) {
            if (const auto known = stacks_.find(stack); known != stacks_.end()) {
                rule = known->second;
                break;
            }
            passed.push_back(stack);
            const auto [frame, added] = by_frame_.try_emplace(catalog_[stack].frame);
            if (added) frame->second = of(frame->first);
            rule = frame->second;
        }
        for (const StackId inner : passed) stacks_[inner] = rule;
        return rule;
    }

private:
    Suppression* of(FrameId frame) {
        const size_t module = index_of(catalog_[frame].module);
        Suppression* rule = module < frames_.modules().size() ? of(frames_.modules()[module].path) : nullptr;
        if (!frames_.has_symbol(frame)) return rule;
        const std::span<const store::Location> chain = frames_.locations(frame);
        for (auto at = chain.rbegin(); at != chain.rend() && rule == nullptr; ++at) {
            rule = of(frames_[at->function]);
            if (rule == nullptr) rule = of(frames_[at->file]);
        }
        return rule;
    }

    Suppression* of(std::string_view text) {
        const auto [known, added] = by_text_.try_emplace(text);
        if (added && !text.empty()) {
            const auto rule = std::ranges::find_if(
                rules_, [&](const Suppression& each) { return names::matches_pattern(each.pattern, text); });
            if (rule != rules_.end()) known->second = &*rule;
        }
        return known->second;
    }

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    std::span<Suppression> rules_;
    absl::flat_hash_map<StackId, Suppression*> stacks_;
    absl::flat_hash_map<FrameId, Suppression*> by_frame_;
    absl::flat_hash_map<std::string_view, Suppression*> by_text_;
};

}  // namespace

std::vector<Suppression> read_suppressions(std::span<const std::string> paths) {
    constexpr absl::string_view kType = "leak:";
    std::vector<Suppression> rules;
    for (const std::string& path : paths) {
        const std::string text = text_of(path);
        size_t number = 0;
        for (absl::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xef\xbb\xbf"), '\n')) {
            ++number;
            // Some editors end lines with CR alone.
            for (absl::string_view rule : absl::StrSplit(line, '\r')) {
                rule = absl::StripAsciiWhitespace(rule);
                if (rule.empty() || rule.front() == '#') continue;
                if (!absl::StartsWithIgnoreCase(rule, kType)) {
                    throw Error("{}:{}: '{}' is no suppression; write leak:PATTERN, or # before a comment",
                                path, number, std::string(rule.substr(0, kMaxQuoteLength)));
                }
                rules.push_back({std::string(rule.substr(kType.size())), path, number});
            }
        }
    }
    return rules;
}

void suppress(const store::Trace& trace, std::span<Suppression> rules, std::span<SiteTotal> sites) {
    if (rules.empty()) return;
    Matcher matcher(trace, rules);
    for (size_t site = 0; site < sites.size(); ++site) {
        if (sites[site].live_blocks == 0) continue;
        if (Suppression* rule = matcher.of(trace.catalog().sites[site].stack)) {
            rule->bytes += std::exchange(sites[site].live_bytes, 0);
            rule->blocks += std::exchange(sites[site].live_blocks, 0);
        }
    }
}

std::vector<Suppression*> rules_of_sites(const store::Trace& trace, std::span<Suppression> rules) {
    Matcher matcher(trace, rules);
    std::vector<Suppression*> by_site;
    for (const Site& site : trace.catalog().sites) by_site.push_back(matcher.of(site.stack));
    return by_site;
}

}  // namespace memreel::query
