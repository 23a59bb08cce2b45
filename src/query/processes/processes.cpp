#include "query/processes/processes.hpp"

#include <filesystem>
#include <map>

#include "query/resident/resident_samples.hpp"
#include "query/summary/overview.hpp"

namespace memreel::query {
namespace {

namespace fs = std::filesystem;

ProcessImage image_of(const store::Trace& trace) {
    const Process& process = trace.process();
    ProcessImage image{trace.path(), process, trace.ending(), trace.complete(),
                       process.start_ticks + trace.duration()};
    image.peak_bytes = peak_bytes_of(trace);
    if (!trace.residency().empty()) image.peak_resident_bytes = peak_resident_bytes(trace);
    return image;
}

std::string file_name(const std::string& path) { return fs::path(path).filename().string(); }

// The traces of a recording are named after its first, so they start alike up to a dot.
std::vector<std::string> neighbours_of(const std::string& path) {
    const std::string name = file_name(path);
    const std::string folder = path.substr(0, path.size() - name.size());
    const std::string stem = name.substr(0, name.find('.'));
    std::vector<std::string> paths;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
        const std::string other = entry.path().filename().string();
        const bool alike = other == stem || (other.starts_with(stem + ".") && other.ends_with(".reel"));
        if (alike && other != name && entry.is_regular_file(ignored)) paths.push_back(folder + other);
    }
    std::ranges::sort(paths);
    return paths;
}

std::vector<ProcessImage> in_tree_order(std::vector<ProcessImage> images) {
    const auto identity = [](const ProcessImage& image) {
        return std::pair(image.process.start_ticks, image.process.pid);
    };
    std::ranges::stable_sort(images, {}, identity);
    const auto copies = std::ranges::unique(images, {}, identity);
    images.erase(copies.begin(), copies.end());

    // By pid rather than by file name, which the user may have changed.
    std::map<uint32_t, size_t> latest_of_pid;
    std::vector<std::vector<size_t>> children(images.size() + 1);
    for (size_t index = 0; index < images.size(); ++index) {
        const Process& process = images[index].process;
        auto before = latest_of_pid.find(process.pid);
        const bool replaces = before != latest_of_pid.end() && process.start == StartKind::kExec &&
                              images[before->second].ending.value_or(Ending{}).kind == EndKind::kExec;
        if (!replaces) before = latest_of_pid.find(process.parent_pid);
        const bool is_root = before == latest_of_pid.end();
        if (!is_root) images[index].depth = images[before->second].depth + (replaces ? 0 : 1);
        children[is_root ? images.size() : before->second].push_back(index);
        latest_of_pid[process.pid] = index;
    }
    std::vector<ProcessImage> ordered;
    for (std::vector<size_t> waiting(children.back().rbegin(), children.back().rend()); !waiting.empty();) {
        const size_t index = waiting.back();
        waiting.pop_back();
        ordered.push_back(std::move(images[index]));
        waiting.insert(waiting.end(), children[index].rbegin(), children[index].rend());
    }
    return ordered;
}

}  // namespace

ProcessFamily family_of(const store::Trace& trace, const Progress& progress) {
    ProcessFamily family{{image_of(trace)}};
    if (trace.process().recording == 0) return family;
    const std::vector<std::string> paths = neighbours_of(trace.path());
    for (size_t index = 0; index < paths.size(); ++index) {
        try {
            const store::Trace other(paths[index]);
            if (other.process().recording == trace.process().recording)
                family.images.push_back(image_of(other));
        } catch (const Error& error) {
            family.problems.emplace_back(error.what());
        }
        report_progress(progress, index, paths.size());
    }
    family.images = in_tree_order(std::move(family.images));
    return family;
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
