#include "query/processes/processes.hpp"

#include <absl/strings/str_join.h>

#include "query/summary/ending.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

// By default they stay in the order of their tree. Figures go from the largest.
std::vector<query::ProcessImage> in_order(std::vector<query::ProcessImage> images, const Request& request) {
    using Image = query::ProcessImage;
    const std::string order =
        request.choice("order", {"tree", "pid", "command", "length", "heap", "resident"});
    const auto sort_by = [&](auto compare, auto key) { std::ranges::stable_sort(images, compare, key); };
    if (order == "pid") sort_by(std::less(), [](const Image& image) { return image.process.pid; });
    if (order == "command")
        sort_by(std::less(), [](const Image& image) { return std::tie(image.process.command); });
    if (order == "length")
        sort_by(std::greater(),
                [](const Image& image) { return image.end_ticks - image.process.start_ticks; });
    if (order == "heap") sort_by(std::greater(), &Image::peak_bytes);
    if (order == "resident") sort_by(std::greater(), &Image::peak_resident_bytes);
    if (request.flag("reversed")) std::ranges::reverse(images);
    return images;
}

}  // namespace

// A page of the recording's processes, on one clock.
Json processes_route(const Request& request) {
    constexpr size_t kPageProcesses = 200;
    const store::Trace& trace = request.trace();
    const size_t number = request.page();
    const auto [family, peak, end_ticks] = query::process_tree_of(trace, request.progress());
    const std::vector<query::ProcessImage> images = in_order(family.images, request);
    const query::ProcessImage& largest = most_telling(family.images);
    std::vector<Json> page;
    for (const query::ProcessImage& image : page_of(images, number, kPageProcesses)) {
        page.push_back(Json::object({
            {"trace", std::filesystem::path(image.path).filename().string()},
            {"pid", image.process.pid},
            {"depth", image.depth},
            {"command", clipped(absl::StrJoin(image.process.command, " "))},
            {"ending", query::describe_ending(image.ending)},
            {"from", trace.seconds(image.process.start_ticks)},
            {"to", trace.seconds(image.end_ticks)},
            {"peak_bytes", image.peak_bytes},
            {"peak_resident_bytes", image.peak_resident_bytes},
            {"inherited_bytes", image.process.inherited_bytes},
        }));
    }
    BoundedList problems(20'000);
    if (family.missing != 0) problems.add(query::describe_missing(family));
    for (const std::string& problem : family.problems) problems.add(clipped(problem));
    return Json::object({
        {"processes", page},
        {"first", number * kPageProcesses},
        {"count", family.images.size()},
        {"start", trace.seconds(trace.process().start_ticks)},
        {"seconds", trace.seconds(end_ticks)},
        {"peak", Json::object({{"bytes", peak.bytes},
                               {"seconds", trace.seconds(peak.time)},
                               {"running", peak.running.size()}})},
        {"largest", std::filesystem::path(largest.path).filename().string()},
        {"running", std::ranges::any_of(images, &query::ProcessImage::running)},
        {"problems", problems.values()},
    });
}

}  // namespace memreel::server
