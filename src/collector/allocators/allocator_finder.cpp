#include "collector/allocators/allocator_finder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "collector/allocators/known_allocators.hpp"
#include "collector/allocators/pool_functions.hpp"

namespace memreel::collector {

AllocatorFinder::Result::Result(std::unique_ptr<ModuleCode> module, bool is_executable,
                                const std::vector<PoolSpec>& pools)
    : allocators(*module, is_executable, pools), is_stripped(may_hide_allocator(*module)) {
    if (is_stripped) unsearched_ = std::move(module);
}

const std::vector<AllocatorCaveat>& AllocatorFinder::Result::stripped_caveats() const {
    std::call_once(has_searched_, [&] {
        if (const std::unique_ptr<ModuleCode> module = std::move(unsearched_))
            stripped_caveats_ = find_stripped_allocators(*module, allocators.names);
    });
    return stripped_caveats_;
}

std::shared_ptr<const AllocatorFinder::Result> AllocatorFinder::inspect(const std::string& path,
                                                                        Descriptor file, bool is_executable) {
    struct stat status {};
    if (fstat(file.get(), &status) != 0) return nullptr;
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             is_executable}];
    // A large table takes milliseconds, for which processes that run other files should not wait.
    lock.unlock();
    std::call_once(entry.is_inspected, [&] {
        try {
            entry.result = std::make_shared<Result>(std::make_unique<ModuleCode>(path, std::move(file)),
                                                    is_executable, pools_);
        } catch (const Error&) {
            // The symbolizer meets the same damage, and reports it.
        }
    });
    if (entry.result == nullptr) return nullptr;
    lock.lock();
    found_pools_.insert(entry.result->allocators.pools_found.begin(),
                        entry.result->allocators.pools_found.end());
    has_pool_error_ = has_pool_error_ || !entry.result->allocators.pool_errors.empty();
    return entry.result;
}

void AllocatorFinder::check_program(const std::string& path) {
    if (pools_.empty()) return;
    const auto open_program = [&] {
        return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    };
    const std::shared_ptr<const Result> result = inspect(path, open_program(), true);
    if (result == nullptr) return;
    if (!result->allocators.pool_errors.empty()) throw Error("{}", result->allocators.pool_errors.front());
    for (const PoolSpec* pool : missing_pools()) {
        try {
            ModuleCode module(path, open_program());
            if (!module.imports(pool->heap_name())) check_not_inlined(module, pool->functions.front());
        } catch (const Error& error) {
            throw Error("--allocator '{}': {}", pool->text, error.what());
        }
    }
}

std::vector<const PoolSpec*> AllocatorFinder::missing_pools() const {
    const std::lock_guard lock(mutex_);
    std::vector<const PoolSpec*> missing;
    for (size_t number = 0; number < pools_.size(); ++number) {
        if (!found_pools_.contains(number)) missing.push_back(&pools_[number]);
    }
    return missing;
}

bool AllocatorFinder::has_failed() const {
    const std::lock_guard lock(mutex_);
    return has_pool_error_ || found_pools_.size() != pools_.size();
}

void AllocatorFinder::note_covered(const std::string& path) {
    const std::lock_guard lock(mutex_);
    covered_.insert(path);
}

bool AllocatorFinder::is_covered(const std::string& path) const {
    const std::lock_guard lock(mutex_);
    return covered_.contains(path);
}

std::string describe_missing(const PoolSpec& pool) {
    return fmt::format(
        "--allocator '{}': no module of the program has a function {}. It may be misspelt, inlined or "
        "stripped; "
        "`nm -C` lists a file's functions.",
        pool.text, pool.heap_name());
}

}  // namespace memreel::collector
