#include "collector/code/symbolizer.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <system_error>

#include "symbols/module_symbols.hpp"

namespace memreel::collector {

struct Symbolizer::Binary {
    // The inode and time are part of it, as a file that was rebuilt may have no build id to tell it by.
    std::tuple<std::string, std::string, ino_t, time_t, long> identity;
    Descriptor file;
    std::optional<symbols::ModuleSymbols> symbols;
    absl::flat_hash_map<uint64_t, InlineChain> resolved;
    std::once_flag frame_table_is_read;
    symbols::FrameTable frame_table;

    const std::string& build_id() const { return std::get<1>(identity); }
    symbols::ModuleQuery query() const { return {std::get<0>(identity), build_id(), file.get()}; }
};

namespace {

// How many binaries stay cached although no running image maps them.
constexpr size_t kBinariesKept = 48;
constexpr int kNiceness = 10;

void answer(const Symbolizer::Request& request, store::SymbolBatch& batch) {
    Symbolizer::Binary& binary = *request.binary;
    if (!binary.symbols) {
        binary.symbols.emplace(binary.query(), symbols::SymbolSearch{});
    }
    for (const auto& [frame, address] : request.return_addresses) {
        const auto [known, is_new] = binary.resolved.try_emplace(address);
        if (is_new) known->second = binary.symbols->resolve(address - 1);
        if (!known->second.empty()) batch.frames.emplace_back(frame, known->second);
    }
    if (!binary.symbols->problem().empty())
        batch.problems.emplace_back(request.module, binary.symbols->problem());
}

}  // namespace

Symbolizer::~Symbolizer() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

std::shared_ptr<Symbolizer::Binary> Symbolizer::binary(const Module& module, Descriptor file) {
    struct stat status {};
    fstat(file.get(), &status);
    const decltype(Binary::identity) identity{module.path, module.build_id, status.st_ino,
                                              status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    const std::lock_guard lock(mutex_);
    // A forked child cannot open a library that has been deleted, but its parent may have done so in time.
    const auto known = std::ranges::find_if(recent_, [&](const auto& binary) {
        return binary->identity == identity ||
               (!file && !module.build_id.empty() && binary->build_id() == module.build_id);
    });
    if (known != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, known);
        return recent_.front();
    }
    size_t unused = 0;
    recent_.remove_if(
        [&](const auto& binary) { return binary.use_count() == 1 && ++unused >= kBinariesKept; });
    const std::shared_ptr<Binary>& added = recent_.emplace_front(std::make_shared<Binary>());
    added->identity = identity;
    added->file = std::move(file);
    return added;
}

const symbols::FrameTable& Symbolizer::frame_table(Binary& binary) {
    std::call_once(binary.frame_table_is_read,
                   [&] { binary.frame_table = symbols::read_frame_table(binary.query()); });
    return binary.frame_table;
}

void Symbolizer::Job::run() {
    task();
    if (arrived) arrived();
}

std::future<store::SymbolBatch> Symbolizer::resolve(std::vector<Request> requests,
                                                    std::function<void()> arrived) {
    Job job{std::packaged_task<store::SymbolBatch()>([requests = std::move(requests)] {
                store::SymbolBatch batch;
                for (const Request& request : requests) answer(request, batch);
                return batch;
            }),
            std::move(arrived)};
    std::future<store::SymbolBatch> batch = job.task.get_future();
    const std::lock_guard lock(mutex_);
    try {
        if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
        jobs_.push_back(std::move(job));
        changed_.notify_one();
    } catch (const std::system_error&) {
        // At the limit on processes the caller does the work, and the lock keeps other callers out.
        job.run();
    }
    return batch;
}

void Symbolizer::work() {
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + kNiceness);
    while (true) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
        if (closing_) return;
        Job job = std::move(jobs_.front());
        jobs_.pop_front();
        lock.unlock();
        job.run();
    }
}

}  // namespace memreel::collector
