#pragma once

#include <array>
#include <cstdint>

#include "recorder/unwind/dwarf_reader.hpp"

namespace memreel::recorder {

// DWARF's register numbers for x86-64.
inline constexpr size_t kRbp = 6;
inline constexpr size_t kRsp = 7;
inline constexpr size_t kReturnAddress = 16;
inline constexpr size_t kRegisters = 17;

// How to find the value that a register had in the caller.
struct RegisterRule {
    enum class Kind : uint8_t {
        kUnchanged,
        kUndefined,
        kAtOffset,  // from the CFA
        kIsOffset,
        kInRegister,  // plus `offset`
        kAtExpression,
        kIsExpression,
    };

    Kind kind{};
    uint8_t source = 0;
    int32_t offset = 0;  // or the size of the expression
    const uint8_t* code = nullptr;

    DwarfReader expression() const { return {code, code + offset}; }
};

// One row of the call frame table. The CFA is the caller's stack pointer.
struct CallFrameRow {
    RegisterRule cfa;  // kInRegister or kIsExpression
    std::array<RegisterRule, kRegisters> registers{};
};

// Finds rows in a module's .eh_frame. Too large for a small thread's stack.
class CallFrameTable {
public:
    // `header` is the module's .eh_frame_hdr; nothing outside `begin` to `end` is read.
    // Returns false if the address has no valid row.
    bool find(uint64_t address, const uint8_t* header, const uint8_t* begin, const uint8_t* end);

    const CallFrameRow& rules() const { return rules_; }
    // The caller was interrupted, so its address is not that after a call.
    bool is_signal_frame() const { return signal_frame_; }

private:
    DwarfReader entry_at(const uint8_t* position) const;
    bool read_common(DwarfReader in);
    bool run(DwarfReader in, uint64_t location, uint64_t address);
    void run_extended(uint8_t operation, DwarfReader& in);
    RegisterRule& rule_of(uint64_t number) {
        return number < kRegisters ? rules_.registers[number] : ignored_;
    }
    void restore(uint64_t number);
    int32_t factored(uint64_t value) const { return static_cast<int32_t>(value * data_alignment_); }

    const uint8_t* begin_;
    const uint8_t* end_;
    uint64_t code_alignment_;
    uint64_t data_alignment_;
    uint8_t pointer_encoding_;
    bool has_augmentation_;
    bool signal_frame_;
    CallFrameRow rules_;
    CallFrameRow initial_;
    RegisterRule ignored_;
    size_t remembered_count_;
    std::array<CallFrameRow, 8> remembered_;
};

}  // namespace memreel::recorder
