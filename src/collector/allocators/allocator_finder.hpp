#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "collector/allocators/module_allocators.hpp"

namespace memreel::collector {

// Finds the allocators in the files of a recording, and looks at each file once. Any thread may call it.
class AllocatorFinder {
public:
    class Result {
    public:
        Result(std::unique_ptr<ModuleCode> module, bool is_executable, const std::vector<PoolSpec>& pools);

        // About the allocators that a stripped module hides. The first call takes long.
        const std::vector<AllocatorCaveat>& stripped_caveats() const;

        const ModuleAllocators allocators;
        const bool is_stripped;  // and might hide one

    private:
        mutable std::once_flag has_searched_;
        mutable std::unique_ptr<ModuleCode> unsearched_;
        mutable std::vector<AllocatorCaveat> stripped_caveats_;
    };

    explicit AllocatorFinder(std::vector<PoolSpec> pools) : pools_(std::move(pools)) {}

    // Null if the file cannot be read.
    std::shared_ptr<const Result> inspect(const std::string& path, Descriptor file, bool is_executable);

    // For the program that is about to be launched. Throws an Error if it has a pool that cannot be recorded.
    void check_program(const std::string& path);
    // The pools that no module has had so far.
    std::vector<const PoolSpec*> missing_pools() const;
    // Whether any pool has gone unrecorded.
    bool has_failed() const;

    // A module that some process has asked about, or that is hooked in another way, goes by the same path in
    // its stacks.
    void note_covered(const std::string& path);
    bool is_covered(const std::string& path) const;

private:
    using Identity = std::tuple<dev_t, ino_t, time_t, long, bool>;
    struct Entry {
        std::once_flag is_inspected;
        std::shared_ptr<Result> result;
    };

    const std::vector<PoolSpec> pools_;
    mutable std::mutex mutex_;
    std::map<Identity, Entry> entries_;
    std::set<std::string> covered_;
    std::set<uint8_t> found_pools_;
    bool has_pool_error_ = false;
};

std::string describe_missing(const PoolSpec& pool);

}  // namespace memreel::collector
