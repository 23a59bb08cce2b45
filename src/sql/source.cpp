#include "sql/source.hpp"

#include <absl/strings/match.h>

#include <algorithm>

namespace memreel::sql {
namespace {

constexpr size_t kMaxOpenSources = 16;
constexpr size_t kMaxPatternsKept = 256;

}  // namespace

Source::Source(Sources& all, size_t process, std::shared_ptr<const store::Trace> trace)
    : all_(all),
      process_(process),
      trace_(std::move(trace)),
      catalog_(trace_->catalog()),
      start_(trace_->process().start_ticks -
             std::min(trace_->process().start_ticks, all.first().process().start_ticks)),
      event_names_(*trace_) {}

const store::FrameConverter& Source::frames() {
    if (frames_ == nullptr) frames_ = &trace_->frames();
    return *frames_;
}

query::SiteNames& Source::names() {
    return names_ ? *names_ : names_.emplace(*trace_, all_.options().wrappers);
}

const store::Location& Source::allocation_site(StackId stack) {
    if (allocation_sites_.empty()) allocation_sites_.resize(catalog_.stacks.size());
    std::optional<store::Location>& known = allocation_sites_[index_of(stack)];
    return known ? *known : known.emplace(names().allocation_site(stack));
}

bool Source::stack_has(StackId stack, std::string_view pattern) {
    auto known = matching_stacks_.find(pattern);
    if (known == matching_stacks_.end()) {
        if (matching_stacks_.size() == kMaxPatternsKept) matching_stacks_.clear();
        const query::FrameFilter filter(*trace_, {.focus = {std::string(pattern)}});
        std::vector<bool> matches(catalog_.stacks.size());
        for (size_t index = 0; index < matches.size(); ++index)
            matches[index] = filter.in_focus(static_cast<StackId>(index));
        known = matching_stacks_.emplace(pattern, std::move(matches)).first;
    }
    return index_of(stack) < known->second.size() && known->second[index_of(stack)];
}

const query::ScopesInForce& Source::scopes() { return scopes_ ? *scopes_ : scopes_.emplace(catalog_); }

double seconds_of_time(const store::Trace& trace, std::string_view time) {
    if (const std::optional<Ticks> stated = query::stated_time(trace, time)) return trace.seconds(*stated);
    if (absl::EqualsIgnoreCase(std::string(time), "end")) return trace.seconds(trace.current_until());
    return trace.seconds(query::resolve_time(trace, time, query::HeapSelection(trace, "")).time);
}

const query::ProcessFamily& Sources::family() {
    if (family_) return *family_;
    query::ProcessFamily family = query::descendants_of(first_, options_.progress);
    // An orphan whose parent is not known may be listed before the first trace.
    std::vector<query::ProcessImage>& images = family.images;
    const auto own = std::ranges::find(images, first_.path(), &query::ProcessImage::path);
    const auto moved = static_cast<size_t>(own - images.begin());
    if (own != images.end()) {
        std::rotate(images.begin(), own, own + 1);
        for (query::ProcessImage& image : images) {
            if (image.parent && *image.parent <= moved) image.parent = (*image.parent + 1) % (moved + 1);
        }
    }
    return family_.emplace(std::move(family));
}

const std::shared_ptr<Source>& Sources::operator[](size_t process) {
    for (const std::shared_ptr<Source>& source : open_) {
        if (source->process() == process) return source;
    }
    // The first trace belongs to the caller.
    std::shared_ptr<const store::Trace> trace(&first_, [](const store::Trace*) {});
    if (process != 0) trace = std::make_shared<store::Trace>(family().images.at(process).path);
    if (open_.size() == kMaxOpenSources) open_.pop_back();
    return open_.emplace_front(std::make_shared<Source>(*this, process, std::move(trace)));
}

}  // namespace memreel::sql
