#include "symbols/dwarf/line_table.hpp"

#include <dwarf.h>

#include "symbols/dwarf/cursor.hpp"

namespace memreel::symbols {
namespace {

constexpr const char* kLineTableSubject = "a line table";

// DWARF stores a line table as byte code for a small machine, whose state is a Row. This is that code, with
// the parameters from its header.
struct Program {
    Cursor code;
    uint64_t address_step;
    int8_t line_base;
    uint8_t line_range;
    uint8_t first_special;
    std::string_view operand_counts;
};

Program read_program(std::string_view debug_line, uint64_t offset) {
    Cursor section(debug_line, kLineTableSubject);
    section.bytes(offset);
    const uint64_t short_length = section.fixed(4);
    const bool is_64_bit = short_length == UINT32_MAX;
    Cursor unit(section.bytes(is_64_bit ? section.fixed(8) : short_length), kLineTableSubject);
    const uint64_t version = unit.fixed(2);
    if (version >= 5) unit.bytes(2);  // sizes of an address and a segment
    Cursor header(unit.bytes(unit.fixed(is_64_bit ? 8 : 4)), kLineTableSubject);
    const uint8_t address_step = header.byte();
    header.bytes(version >= 4 ? 2 : 1);  // operations per instruction, default of is_stmt
    const auto line_base = static_cast<int8_t>(header.byte());
    const uint8_t line_range = header.byte();
    const uint8_t first_special = header.byte();
    if (line_range == 0 || first_special == 0) header.damaged();
    return {unit, address_step, line_base, line_range, first_special, header.bytes(first_special - 1U)};
}

void run_standard_opcode(uint8_t opcode, Program& program, LineTable::Row& row) {
    Cursor& code = program.code;
    switch (opcode) {
        case DW_LNS_advance_pc: row.address += code.leb128() * program.address_step; break;
        case DW_LNS_advance_line: row.line += static_cast<uint32_t>(code.leb128(true)); break;
        case DW_LNS_set_file: row.file = static_cast<uint32_t>(code.leb128()); break;
        case DW_LNS_fixed_advance_pc: row.address += code.fixed(2); break;
        case DW_LNS_const_add_pc:
            row.address += (255U - program.first_special) / program.line_range * program.address_step;
            break;
        default:
            for (char count = program.operand_counts[opcode - 1U]; count > 0; --count) code.leb128();
    }
}

}  // namespace

LineTable::LineTable(std::string_view debug_line, uint64_t offset, uint64_t code_start) {
    Program program = read_program(debug_line, offset);
    for (Row row; program.code.size() > 0;) {
        const uint8_t opcode = program.code.byte();
        if (opcode >= program.first_special) {
            const unsigned step = opcode - program.first_special;
            row.address += step / program.line_range * program.address_step;
            row.line += static_cast<uint32_t>(program.line_base) + step % program.line_range;
            open_rows_.push_back(row);
        } else if (opcode == DW_LNS_copy) {
            open_rows_.push_back(row);
        } else if (opcode != 0) {
            run_standard_opcode(opcode, program, row);
        } else {
            Cursor operands(program.code.bytes(program.code.leb128()), kLineTableSubject);
            const uint8_t extended = operands.byte();
            if (extended == DW_LNE_set_address) row.address = operands.fixed(operands.size());
            if (extended == DW_LNE_end_sequence) end_sequence(std::exchange(row, {}).address, code_start);
        }
    }
    index_.sort();
}

void LineTable::end_sequence(uint64_t end, uint64_t code_start) {
    std::vector<Row> rows = std::exchange(open_rows_, {});
    if (rows.empty() || rows.front().address < code_start) return;
    index_.add(rows.front().address, end, sequences_.size());
    sequences_.push_back(std::move(rows));
}

const LineTable::Row* LineTable::find(uint64_t address) const {
    const Row* found = nullptr;
    index_.for_each_at(address, [&](const auto& range) {
        const std::vector<Row>& rows = sequences_[range.value];
        const auto after = std::ranges::upper_bound(rows, address, {}, &Row::address);
        if (found == nullptr && after != rows.begin()) found = &*std::prev(after);
    });
    return found;
}

}  // namespace memreel::symbols
