#pragma once

#include <array>
#include <cstdint>

#include "recorder/arch/unwinding.hpp"
#include "recorder/unwind/dwarf_reader.hpp"

namespace memreel::recorder {

// How to find the value that a register had in the caller.
struct RegisterRule {
    enum class Kind : uint8_t {
        kUnchanged,
        kUndefined,
        kAtOffset,      // *(CFA + offset)
        kIsOffset,      // CFA + offset
        kInRegister,    // source + offset; unknown if the source is kRegisters
        kAtExpression,  // *expression()
        kIsExpression,  // expression()
    };

    Kind kind{};
    uint8_t source = 0;
    int32_t offset = 0;
    uint32_t code_size = 0;
    const uint8_t* code = nullptr;

    DwarfReader expression() const { return {code, code + code_size}; }
};

// One row of the call frame table. The CFA (canonical frame address) is the caller's stack pointer.
struct CallFrameRow {
    RegisterRule cfa;  // kInRegister or kIsExpression
    std::array<RegisterRule, kRegisters> registers{};
};

// What the functions of a table have in common: the header of a CIE.
struct CommonEntry {
    uint64_t code_alignment;
    uint64_t data_alignment;
    uint8_t return_column;  // the register that has the return address
    uint8_t pointer_encoding;
    bool has_augmentation;
    bool is_signal_frame;

    // `in` has the entry without its length, and is left at its instructions. False if it is not valid.
    bool read(DwarfReader& in);
};

// Finds rows in a module's .eh_frame. It is too large to be put on a small thread's stack.
class CallFrameTable {
public:
    // `header` is the module's .eh_frame_hdr; nothing outside `begin` to `end` is read.
    // Returns false if the address has no valid row.
    bool find(uint64_t address, const uint8_t* header, const uint8_t* begin, const uint8_t* end);
    // The same in the FDE at `entry`.
    bool find_in(uint64_t address, const uint8_t* entry, const uint8_t* begin, const uint8_t* end);
    // The same for an FDE that may be unmapped at any time, and so is read only through `copy`. `offset`
    // counts from the start of its function.
    bool find_in_copy(uint64_t offset, uint64_t entry, bool (*copy)(void* to, uint64_t from, size_t bytes));

    // Makes up a row, for code that has no table.
    void assign(const CallFrameRow& row, bool is_signal_frame) {
        row_ = row;
        common_.is_signal_frame = is_signal_frame;
    }

    // The rule of kReturnAddress leads to the caller's program counter, whichever column the table uses.
    const CallFrameRow& row() const { return row_; }
    // Whether the caller was interrupted by a signal, so that its address does not follow a call.
    bool is_signal_frame() const { return common_.is_signal_frame; }

private:
    DwarfReader entry_at(const uint8_t* position) const;
    bool read_common(DwarfReader in);
    bool run_function(DwarfReader in, uint64_t start, uint64_t address);
    bool run(DwarfReader in, uint64_t location, uint64_t address);
    void run_extended(uint8_t operation, DwarfReader& in);
    RegisterRule& rule_of(uint64_t number) { return number < kRegisters ? row_.registers[number] : ignored_; }
    void restore(uint64_t number);
    void move_return_address();
    int32_t factored(uint64_t value) const { return static_cast<int32_t>(value * common_.data_alignment); }

    const uint8_t* begin_;
    const uint8_t* end_;
    CommonEntry common_;
    CallFrameRow row_;
    CallFrameRow initial_;
    RegisterRule ignored_;
    size_t remembered_count_;
    std::array<CallFrameRow, 8> remembered_;
    std::array<uint8_t, 2048> copies_;  // of a CIE and an FDE, which the row may point into
};

}  // namespace memreel::recorder
