#include "query/processes/processes.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <functional>
#include <span>
#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "query/processes/relatives.hpp"
#include "query/resident/resident_samples.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/overview.hpp"

namespace memreel::query {
namespace {

ProcessImage image_of(const store::Trace& trace) {
    const Process& process = trace.process();
    ProcessImage image{trace.path(),
                       process,
                       trace.ending(),
                       trace.complete(),
                       process.start_ticks + trace.current_until(),
                       peak_bytes_of(trace)};
    if (!trace.residency().empty()) image.peak_resident_bytes = peak_resident_bytes(trace);
    image.running = is_being_recorded(trace);
    image.has_dropped_start = trace.dropped().has_value();
    const auto is_keep = [](const auto& property) { return property.first == kKeepProperty; };
    if (image.running && std::ranges::any_of(process.properties, is_keep))
        image.held = trace.storage().shared_from_this();
    for (const store::ResidencyRef& sample : trace.residency()) {
        if (const std::optional<PageStates> states = trace.page_states(sample)) {
            image.sharing.push_back({process.start_ticks + sample.time,
                                     sample.program_bytes() - states->shared_bytes, states->shared_bytes});
        }
    }
    return image;
}

// Adds the relatives among some candidates, the largest file first.
void add_relatives(const store::Trace& trace, Candidates candidates, ProcessFamily& family,
                   const Progress& progress) {
    const Relatives relatives = find_relatives(trace, candidates, progress);
    if (candidates == Candidates::kNamedLikeTraces) family.problems = relatives.problems;
    std::multimap<uint64_t, ProcessImage, std::greater<>> by_size;
    for (size_t index = 0; index < relatives.found.size(); ++index) {
        try {
            const store::Trace relative(relatives.found[index].path);
            by_size.emplace(stored_bytes(relative), image_of(relative));
        } catch (const Error& error) {
            family.problems.emplace_back(error.what());
        }
        report_progress(progress, index, relatives.found.size());
    }
    for (auto& [bytes, image] : by_size) family.images.push_back(std::move(image));
}

// Images are numbered from 1 without holes, and each ending says how many had begun by then.
uint64_t count_missing(std::span<const ProcessImage> images) {
    uint64_t expected = 0;
    absl::flat_hash_set<uint64_t> numbers;
    for (const ProcessImage& image : images) {
        expected = std::max({expected, image.process.image, image.ending.value_or(Ending{}).images});
        if (image.process.image != 0) numbers.insert(image.process.image);
    }
    return expected - numbers.size();
}

// Sorts by start. Of the copies of one trace it keeps the first in the list, which is the one that was asked
// about, or else the largest.
void drop_copies(std::vector<ProcessImage>& images) {
    const auto identity = [](const ProcessImage& image) {
        return std::tuple(image.process.start_ticks, image.process.image, image.process.pid);
    };
    std::ranges::stable_sort(images, {}, identity);
    const auto copies = std::ranges::unique(images, {}, identity);
    images.erase(copies.begin(), copies.end());
}

// `images` are in order of start. Where the parent's number is not known or its trace is missing, pids
// decide.
void link_parents(std::vector<ProcessImage>& images) {
    absl::flat_hash_map<uint64_t, size_t> by_number;
    absl::flat_hash_map<uint32_t, size_t> latest_of_pid;
    for (size_t index = 0; index < images.size(); ++index) {
        ProcessImage& image = images[index];
        const Process& process = image.process;
        const auto same_pid = latest_of_pid.find(process.pid);
        const bool replaces =
            same_pid != latest_of_pid.end() && process.start == StartKind::kExec &&
            images[same_pid->second].ending.value_or(Ending{.kind = EndKind::kExec}).kind == EndKind::kExec;
        if (const auto numbered = by_number.find(process.parent_image); numbered != by_number.end()) {
            image.parent = numbered->second;
        } else if (replaces) {
            image.parent = same_pid->second;
        } else if (const auto by_pid = latest_of_pid.find(process.parent_pid);
                   by_pid != latest_of_pid.end()) {
            image.parent = by_pid->second;
        }
        if (image.parent) {
            const ProcessImage& parent = images[*image.parent];
            image.depth = parent.depth + (parent.process.pid == process.pid ? 0 : 1);
        }
        latest_of_pid[process.pid] = index;
        if (process.image != 0) by_number[process.image] = index;
    }
}

// An image without an ending holds its blocks up to the end of the recording, unless exec replaced it.
void extend_unended(std::vector<ProcessImage>& images) {
    Ticks last = 0;
    for (const ProcessImage& image : images) last = std::max(last, image.end_ticks);
    std::vector<bool> replaced(images.size());
    for (const ProcessImage& image : images) {
        if (image.parent && images[*image.parent].process.pid == image.process.pid)
            replaced[*image.parent] = true;
    }
    for (size_t index = 0; index < images.size(); ++index) {
        if (!images[index].ending && !replaced[index]) images[index].end_ticks = last;
    }
}

// Keeps only the image `top` and those below it, or all if there is no `top`.
std::vector<ProcessImage> in_tree_order(std::vector<ProcessImage> images, std::optional<size_t> top) {
    std::vector<std::vector<size_t>> children(images.size() + 1);  // the last list has the roots
    for (size_t index = 0; index < images.size(); ++index)
        children[images[index].parent.value_or(images.size())].push_back(index);
    std::vector<size_t> waiting(children.back().rbegin(), children.back().rend());
    if (top) waiting = {*top};

    std::vector<ProcessImage> ordered;
    std::vector<std::optional<size_t>> positions(images.size());
    while (!waiting.empty()) {
        const size_t index = waiting.back();
        waiting.pop_back();
        positions[index] = ordered.size();
        ProcessImage& image = ordered.emplace_back(std::move(images[index]));
        if (image.parent) image.parent = positions[*image.parent];
        waiting.insert(waiting.end(), children[index].rbegin(), children[index].rend());
    }
    return ordered;
}

}  // namespace

ProcessFamily family_of(const store::Trace& trace, const Progress& progress) {
    ProcessFamily family{{image_of(trace)}};
    add_relatives(trace, Candidates::kNamedLikeTraces, family, progress);
    const bool has_first = std::ranges::any_of(
        family.images, [](const ProcessImage& image) { return image.process.start == StartKind::kLaunch; });
    if (!has_first || count_missing(family.images) != 0)
        add_relatives(trace, Candidates::kOtherFiles, family, progress);
    family.missing = count_missing(family.images);

    drop_copies(family.images);
    link_parents(family.images);
    extend_unended(family.images);
    family.images = in_tree_order(std::move(family.images), std::nullopt);
    return family;
}

ProcessFamily descendants_of(const store::Trace& trace, const Progress& progress) {
    ProcessFamily family = family_of(trace, progress);
    // All came from the first process, also an orphan whose parent is not known.
    if (trace.process().start == StartKind::kLaunch) return family;
    const auto own = static_cast<size_t>(std::ranges::find(family.images, trace.path(), &ProcessImage::path) -
                                         family.images.begin());
    family.images = in_tree_order(std::move(family.images), own);

    // Only the children of these images matter now, and each ending says how many it had.
    absl::flat_hash_map<uint64_t, uint64_t> found;
    for (const ProcessImage& image : family.images) ++found[image.process.parent_image];
    family.missing = 0;
    for (const ProcessImage& image : family.images) {
        const uint64_t children = image.ending.value_or(Ending{}).children;
        family.missing += children - std::min(children, found[image.process.image]);
    }
    return family;
}

std::string describe_missing(const ProcessFamily& family) {
    return fmt::format("{} of the recording {} missing from this folder", counted(family.missing, "trace"),
                       family.missing == 1 ? "is" : "are");
}

ProcessTree process_tree_of(const store::Trace& trace, const Progress& progress) {
    ProcessTree tree{family_of(trace, progress)};
    tree.peak = combined_peak(tree.family, progress);
    for (const ProcessImage& image : tree.family.images)
        tree.end_ticks = std::max(tree.end_ticks, image.end_ticks);
    return tree;
}

std::vector<const ProcessImage*> largest_images(const ProcessFamily& family, size_t limit) {
    std::vector<const ProcessImage*> images;
    images.reserve(family.images.size());
    for (const ProcessImage& image : family.images) images.push_back(&image);
    std::ranges::stable_sort(images, std::greater{}, [](const ProcessImage* image) {
        return std::pair(image->depth == 0, image->peak_bytes);
    });
    images.resize(std::min(images.size(), limit));
    std::ranges::sort(images);
    return images;
}

}  // namespace memreel::query
