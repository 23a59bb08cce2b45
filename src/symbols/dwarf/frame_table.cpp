#include "symbols/dwarf/frame_table.hpp"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>

#include "base/error.hpp"
#include "ring/code_request.hpp"
#include "symbols/dwarf/cursor.hpp"
#include "symbols/dwarf/debug_sections.hpp"
#include "symbols/elf/file_search.hpp"

namespace memreel::symbols {
namespace {

// The bytes of an address in a DW_EH_PE encoding, or 0 for those that no linker writes.
size_t encoded_bytes(uint8_t encoding) {
    const int format = encoding & 7;
    return format == DW_EH_PE_udata4 ? 4 : format == DW_EH_PE_absptr || format == DW_EH_PE_udata8 ? 8 : 0;
}

uint8_t address_encoding_of(const Dwarf_CIE& common) {
    Cursor data({reinterpret_cast<const char*>(common.augmentation_data), common.augmentation_data_size},
                "an unwind table");
    for (const char letter : std::string_view(common.augmentation)) {
        if (letter == 'R') return data.byte();
        if (letter == 'L') data.byte();
        if (letter == 'P') data.bytes(encoded_bytes(data.byte()));
    }
    return DW_EH_PE_absptr;
}

// Writes the entries of .debug_frame and .eh_frame in one form: that of .eh_frame, but with whole addresses,
// and with nothing about exceptions. The two differ only in their headers.
class FrameTableWriter {
public:
    void add_section(const ElfFile& file, std::string_view name) {
        InflatedSections inflated;
        Elf_Data* data = inflated.contents(file, name);
        if (data == nullptr) return;
        const ElfSection* loaded = name == ".eh_frame" ? file.section(name) : nullptr;
        to_address_ =
            loaded != nullptr ? loaded->header.sh_addr - reinterpret_cast<uint64_t>(data->d_buf) : 0;
        commons_.clear();
        const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(file.elf(), nullptr));
        Dwarf_CFI_Entry entry;
        for (Dwarf_Off offset = 0, next = 0;
             dwarf_next_cfi(identity, data, loaded != nullptr, offset, &next, &entry) == 0; offset = next) {
            if (dwarf_cfi_cie_p(&entry)) {
                add_common(offset, entry.cie);
            } else {
                add_function(entry.fde);
            }
        }
    }

    bool empty() const { return index_.empty(); }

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
        // Of the original.
        bool had_data;
        uint8_t encoding;
    };

    void add_common(Dwarf_Off offset, const Dwarf_CIE& common) {
        const std::string_view augmentation = common.augmentation;
        std::string body;
        put_fixed(body, uint32_t{0});
        constexpr char kVersion = 3;
        body += kVersion;
        body += augmentation.find('S') != augmentation.npos ? "zS" : "";
        const bool has_data = body.ends_with('S');
        body += '\0';
        put_leb128(body, static_cast<int64_t>(common.code_alignment_factor));
        put_leb128(body, common.data_alignment_factor);
        put_leb128(body, static_cast<int64_t>(common.return_address_register));
        if (has_data) body += '\0';
        body.append(common.initial_instructions, common.initial_instructions_end);
        commons_[offset] = {add_entry(body), has_data, augmentation.starts_with('z'),
                            address_encoding_of(common)};
    }

    void add_function(const Dwarf_FDE& function) {
        const auto found = commons_.find(function.CIE_pointer);
        if (found == commons_.end()) return;
        const Common& common = found->second;
        Cursor in(
            {reinterpret_cast<const char*>(function.start), reinterpret_cast<const char*>(function.end)},
            "an unwind table");
        const size_t width = encoded_bytes(common.encoding);
        if (in.size() < 2 * width) return;
        uint64_t start = in.fixed(width);
        // Linkers leave the entries of discarded functions at address 0.
        if (start == 0) return;
        if ((common.encoding & 0x0f) == DW_EH_PE_sdata4) start = int64_t{static_cast<int32_t>(start)};
        if ((common.encoding & 0x70) == DW_EH_PE_pcrel)
            start += reinterpret_cast<uint64_t>(function.start) + to_address_;
        std::string body;
        put_fixed(body, static_cast<uint32_t>(entries_.size() + sizeof(uint32_t) - common.offset));
        put_fixed(body, start);
        put_fixed(body, in.fixed(width));
        if (common.had_data) in.bytes(in.leb128());
        if (common.has_data) body += '\0';
        body += in.bytes(in.size());
        index_.push_back({start, add_entry(body)});
    }

    uint64_t add_entry(const std::string& body) {
        const uint64_t offset = entries_.size();
        put_fixed(entries_, static_cast<uint32_t>(body.size()));
        entries_ += body;
        return offset;
    }

    std::string entries_;
    absl::flat_hash_map<Dwarf_Off, Common> commons_;  // by their offsets in the section
    uint64_t to_address_ = 0;                         // from where libelf has a byte of .eh_frame
    std::vector<ring::FrameTableEntry> index_;
};

}  // namespace

FrameTable read_frame_table(const ModuleQuery& query) {
    FrameTableWriter writer;
    const auto add = [&](const ElfFile& file, std::string_view section) {
        try {
            writer.add_section(file, section);
        } catch (const Error&) {
            // The stacks will say that they stop for want of unwind information.
        }
    };
    const ModuleFiles found = find_module_files(query, {});
    for (const auto& file : found.files) {
        if (std::ranges::count(file->sections(), ".go.buildinfo", &ElfSection::name) != 0)
            return {.keeps_frame_pointers = true};
        if (writer.empty()) add(*file, ".debug_frame");
    }
    for (const auto& file : found.files) {
        if (file->section(".eh_frame") == nullptr) continue;
        if (file->section(".eh_frame_hdr") == nullptr) add(*file, ".eh_frame");
        break;
    }
    return {std::move(writer).finish()};
}

}  // namespace memreel::symbols
