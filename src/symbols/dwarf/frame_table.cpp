#include "symbols/dwarf/frame_table.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "ring/code_request.hpp"
#include "symbols/dwarf/cursor.hpp"
#include "symbols/dwarf/debug_sections.hpp"
#include "symbols/elf/file_search.hpp"

namespace memreel::symbols {
namespace {

// Writes the entries of .debug_frame as .eh_frame has them. The two differ only in their headers: how a CIE
// is marked, how an FDE refers to it, and which versions and widths there are.
class FrameTableWriter {
public:
    void add_common(Dwarf_Off offset, const Dwarf_CIE& common) {
        std::string body;
        put_fixed(body, uint32_t{0});
        constexpr char kVersion = 3;
        body += kVersion;
        // No other augmentation is in use in .debug_frame.
        body += std::string_view(common.augmentation) == "S" ? "zS" : "";
        const bool has_data = body.ends_with('S');
        body += '\0';
        put_leb128(body, static_cast<int64_t>(common.code_alignment_factor));
        put_leb128(body, common.data_alignment_factor);
        put_leb128(body, static_cast<int64_t>(common.return_address_register));
        if (has_data) body += '\0';
        body.append(common.initial_instructions, common.initial_instructions_end);
        commons_[offset] = {add_entry(body), has_data};
    }

    void add_function(const Dwarf_FDE& function) {
        constexpr ptrdiff_t kRangeBytes = 2 * sizeof(uint64_t);
        const auto common = commons_.find(function.CIE_pointer);
        uint64_t start = 0;
        if (common == commons_.end() || function.end - function.start < kRangeBytes) return;
        std::memcpy(&start, function.start, sizeof start);
        // Linkers leave the entries of discarded functions at address 0.
        if (start == 0) return;
        std::string body;
        put_fixed(body, static_cast<uint32_t>(entries_.size() + sizeof(uint32_t) - common->second.offset));
        body.append(function.start, function.start + kRangeBytes);
        if (common->second.has_data) body += '\0';
        body.append(function.start + kRangeBytes, function.end);
        index_.push_back({start, add_entry(body)});
    }

    std::string finish() && {
        if (index_.empty()) return {};
        std::ranges::sort(index_, {}, &ring::FrameTableEntry::function);
        std::string table;
        put_fixed(table, uint64_t{index_.size()});
        const uint64_t index_bytes = sizeof(uint64_t) + index_.size() * sizeof(ring::FrameTableEntry);
        for (const auto [function, offset] : index_)
            put_fixed(table, ring::FrameTableEntry{function, index_bytes + offset});
        return table + entries_;
    }

private:
    struct Common {
        uint64_t offset;
        bool has_data;  // its FDEs give the size of their augmentation data
    };

    uint64_t add_entry(const std::string& body) {
        const uint64_t offset = entries_.size();
        put_fixed(entries_, static_cast<uint32_t>(body.size()));
        entries_ += body;
        return offset;
    }

    std::string entries_;
    absl::flat_hash_map<Dwarf_Off, Common> commons_;  // by their offsets in .debug_frame
    std::vector<ring::FrameTableEntry> index_;
};

std::string convert_debug_frame(ElfFile& file) {
    InflatedSections inflated;
    Elf_Data* data = inflated.contents(file, ".debug_frame");
    if (data == nullptr) return {};
    const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(file.elf(), nullptr));
    FrameTableWriter writer;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(identity, data, false, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            writer.add_common(offset, entry.cie);
        } else {
            writer.add_function(entry.fde);
        }
    }
    return std::move(writer).finish();
}

}  // namespace

FrameTable read_frame_table(const ModuleQuery& query) {
    FrameTable table;
    const ModuleFiles found = find_module_files(query, {});
    for (const auto& file : found.files) {
        if (std::ranges::count(file->sections(), ".go.buildinfo", &ElfSection::name) != 0)
            return {.keeps_frame_pointers = true};
        try {
            if (table.bytes.empty()) table.bytes = convert_debug_frame(*file);
        } catch (const Error&) {
            // The stacks will say that they stop for want of unwind information.
        }
    }
    return table;
}

}  // namespace memreel::symbols
