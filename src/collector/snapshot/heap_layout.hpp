#pragma once

#include <string>
#include <vector>

#include "model/range_map.hpp"
#include "model/row.hpp"

namespace memreel::collector {

// What the recording knows of a process's memory at the instant of a snapshot.
struct HeapLayout {
    enum class Owner : uint8_t {
        kMalloc,
        kLoader,  // malloc, called by the dynamic loader
        kCustom,
    };
    struct Mapping {
        Range range;
        bool by_allocator = false;
    };

    void reserve(size_t blocks) {
        addresses.reserve(blocks);
        sizes.reserve(blocks);
        sites.reserve(blocks);
    }
    void add(const Block& block) {
        addresses.push_back(block.address);
        sizes.push_back(block.size);
        sites.push_back(block.site);
    }
    Owner owner_of(size_t block) const { return owners[index_of(sites[block])]; }
    bool is_python(size_t block) const {
        return !python_sites.empty() && python_sites[index_of(sites[block])];
    }

    // The live blocks, in any order.
    std::vector<uint64_t> addresses;
    std::vector<uint64_t> sizes;
    std::vector<SiteId> sites;
    std::vector<Owner> owners;       // by site
    std::vector<bool> python_sites;  // by site: its heap is `python`. Empty if there is no such heap

    std::vector<Range> cores;       // that custom heaps carve their blocks from
    std::vector<Mapping> mappings;  // those made through libc's mmap and sbrk; a later one wins
    std::vector<Range> recorder_areas;
    std::string recorder_file;
    std::string executable;
    // False if the blocks from before a fork or an attach are not listed. The allocator's memory is then a
    // root.
    bool has_all_blocks = true;
    bool is_forked = false;
    bool uses_musl = false;
};

}  // namespace memreel::collector
