#pragma once

#include <chrono>
#include <functional>
#include <set>

#include "collector/allocators/allocator_finder.hpp"
#include "collector/rings/record_view.hpp"
#include "collector/rings/shared_rings.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

// What an image knows of its modules' allocators. A forked child has the same modules and asks about none, so
// it takes this over.
struct AllocatorFacts {
    std::vector<AllocatorCaveat> caveats;
    std::vector<Note> hooked;
    std::vector<std::shared_ptr<const AllocatorFinder::Result>> unsearched;
    std::optional<std::string> environment;
};

// Answers one image's questions about its modules, and says in its trace what cannot be hooked.
// ring/linked_allocators.hpp has the protocol.
class ImageAllocators {
public:
    struct Parts {
        AllocatorFinder& finder;
        SharedRings& rings;
        ring::PlainModules& plain_modules;
        ingest::Ingest& ingest;
        const Process& process;
        std::function<void(const std::string&)> warn;
    };

    // `inherited` may be null.
    ImageAllocators(Parts parts, const AllocatorFacts* inherited);

    std::shared_ptr<const AllocatorFacts> facts_for_child() const;

    // For a kModuleQuery record.
    void answer(const RecordView& record);
    // For a module that an attach has found. `failure` says why its allocators are not hooked, or is empty.
    // `found` is null for a shared allocator, which is hooked in another way.
    void adopt(const std::string& path, const std::shared_ptr<const AllocatorFinder::Result>& found,
               const std::string& failure);
    // Does what the program need not wait for, unless it is still loading modules. To be called in each turn.
    void catch_up();
    // `has_children` says that other images may yet have the pools that are missing.
    void finish(bool has_children);

private:
    using Found = std::shared_ptr<const AllocatorFinder::Result>;

    // A module without symbols that is yet to be searched for allocators.
    struct Unsearched {
        Found found;
        std::optional<uint64_t> key;  // if it is plain otherwise
    };

    void note_musl();
    void search_stripped_modules();
    void check_unasked_modules();
    std::string path_of(const std::string& loader_name) const;
    Found inspect(const std::string& path, bool is_executable);
    void inspect_and_reply(const ring::ModuleQuery& query, const std::string& path, bool is_executable);
    void plan_and_reply(const ring::ModuleQuery& query, const std::string& path);
    void note_hooked(const std::string& path, const Found& found);
    void reply(const ring::ModuleQuery& query, size_t functions);
    void say_unseen(const std::string& path, const Found& found, std::string_view why);
    const std::string& environment();
    void say(const AllocatorCaveat& caveat);

    Parts parts_;
    Found asked_;  // the module of the last query
    std::chrono::steady_clock::time_point last_query_ = std::chrono::steady_clock::now();
    std::vector<Unsearched> unsearched_;
    std::optional<std::string> environment_;
    bool has_noted_musl_ = false;
    bool has_named_missing_pools_ = false;
    std::set<std::string> said_;
    std::vector<AllocatorCaveat> caveats_;  // of those, the ones that apply
    std::vector<Note> hooked_;
    size_t modules_checked_ = 0;
};

}  // namespace memreel::collector
