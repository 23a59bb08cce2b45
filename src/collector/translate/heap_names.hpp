#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <memory>
#include <string>

namespace memreel::collector {

// The names of a process's custom heaps, by handle. Each forked child needs them as they were at its fork, so
// they are kept in pages that a parent shares with its children, and copies only before it changes one.
class HeapNames {
public:
    // Null if there is no such heap.
    const std::string* find(uint64_t handle) const;
    void assign(uint64_t handle, std::string name);
    void erase(uint64_t handle);
    // A copy that another thread may use.
    HeapNames share();

private:
    static constexpr uint64_t kHandlesPerPage = 512;

    using Page = absl::btree_map<uint64_t, std::string>;
    struct Slot {
        std::shared_ptr<Page> page = std::make_shared<Page>();
        bool is_shared = false;
    };

    Page& own_page(uint64_t handle);

    absl::btree_map<uint64_t, Slot> slots_;
};

}  // namespace memreel::collector
