#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "memtrace/export/byte_output.hpp"
#include "memtrace/file/footer.hpp"
#include "store/trace.hpp"

namespace memreel::memtrace {

// The strings, stacks, modules and symbols of an .mtrace file that is being exported.
//
// In that format a frame is a bare address with one symbol. So modules that were loaded at the same address,
// one after another, are moved apart, and each inlined function gets a made-up address.
class ExportTables {
public:
    explicit ExportTables(const store::Trace& trace);

    // Each gives the entry's index, and throws if the table would pass the format's 32-bit offsets.
    uint32_t string(std::string_view text);
    uint32_t stack(StackId stack);

    uint64_t string_table_bytes() const { return string_bytes_; }
    void write_strings(ByteOutput& out) const;
    void write_stacks(ByteOutput& out) const;

    const std::vector<LoadedModule>& modules() const { return modules_; }
    // Returns each distinct address in the stacks, with its symbol or null.
    std::vector<std::pair<uint64_t, const store::Location*>> addresses() const;

private:
    void place_modules();
    // `level` is 0 for the frame's real function, and counts up through those inlined into it.
    uint64_t address_of(FrameId frame, size_t level) const;
    uint64_t length_of(StackId stack) const { return std::max<uint64_t>(depths_[index_of(stack)], 1); }

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    std::vector<LoadedModule> modules_;
    std::vector<uint64_t> bases_;   // by ModuleId
    std::vector<uint64_t> depths_;  // by StackId

    std::deque<std::string> strings_;
    absl::flat_hash_map<std::string_view, uint32_t> string_indices_;
    uint64_t string_bytes_ = 0;
    std::vector<StackId> stacks_;
    std::vector<uint32_t> stack_indices_;  // by StackId
    uint64_t stack_bytes_ = 0;
};

}  // namespace memreel::memtrace
