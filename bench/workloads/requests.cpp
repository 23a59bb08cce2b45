// Serves requests that arrive at a steady rate, and prints their latencies in microseconds: the median, the
// 99.9th percentile and the maximum. A latency runs from the request's arrival, so a pause counts for every
// request that it holds up. Each request allocates about 50 blocks, and keeps 20 of them for good.
// Usage: requests REQUESTS REQUESTS_PER_SECOND
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Headers = std::map<std::string, std::string>;

[[gnu::noinline]] Headers parse(std::size_t request) {
    Headers headers;
    for (std::size_t i = 0; i < 6; ++i)
        headers["x-request-header-" + std::to_string(i)] = std::string(20 + (request + i) * 7919 % 100, 'v');
    return headers;
}

[[gnu::noinline]] std::string render(const Headers& headers) {
    std::string page;
    for (const auto& [name, value] : headers) page.append(name + ": ").append(value);
    return page;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return std::fputs("usage: requests REQUESTS REQUESTS_PER_SECOND\n", stderr), 2;
    std::vector<double> latencies(std::strtoull(argv[1], nullptr, 10));
    const std::chrono::duration<double> interval(1 / std::strtod(argv[2], nullptr));
    std::list<std::pair<Headers, std::string>> served;
    const Clock::time_point start = Clock::now();
    for (std::size_t request = 0; request < latencies.size(); ++request) {
        const auto arrival = start + static_cast<double>(request) * interval;
        // A sleep would add the scheduler's delay in waking the thread.
        while (Clock::now() < arrival) {
        }
        const Headers headers = parse(request);
        served.emplace_back(headers, render(headers));
        latencies[request] = std::chrono::duration<double, std::micro>(Clock::now() - arrival).count();
    }
    std::ranges::sort(latencies);
    const std::size_t last = latencies.size() - 1;
    std::printf("latency %f %f %f\n", latencies[last / 2], latencies[last * 999 / 1000], latencies[last]);
}
