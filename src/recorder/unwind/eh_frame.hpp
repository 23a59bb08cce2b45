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
        kInRegister,    // source + offset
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

// Finds rows in a module's .eh_frame. It is too large to be put on a small thread's stack.
class CallFrameTable {
public:
    // `header` is the module's .eh_frame_hdr; nothing outside `begin` to `end` is read.
    // Returns false if the address has no valid row.
    bool find(uint64_t address, const uint8_t* header, const uint8_t* begin, const uint8_t* end);

    const CallFrameRow& row() const { return row_; }
    // Whether the caller was interrupted by a signal, so that its address does not follow a call.
    bool is_signal_frame() const { return signal_frame_; }

private:
    DwarfReader entry_at(const uint8_t* position) const;
    bool read_common(DwarfReader in);
    bool run(DwarfReader in, uint64_t location, uint64_t address);
    void run_extended(uint8_t operation, DwarfReader& in);
    RegisterRule& rule_of(uint64_t number) { return number < kRegisters ? row_.registers[number] : ignored_; }
    void restore(uint64_t number);
    int32_t factored(uint64_t value) const { return static_cast<int32_t>(value * data_alignment_); }

    const uint8_t* begin_;
    const uint8_t* end_;
    uint64_t code_alignment_;
    uint64_t data_alignment_;
    uint8_t pointer_encoding_;
    bool has_augmentation_;
    bool signal_frame_;
    CallFrameRow row_;
    CallFrameRow initial_;
    RegisterRule ignored_;
    size_t remembered_count_;
    std::array<CallFrameRow, 8> remembered_;
};

}  // namespace memreel::recorder
