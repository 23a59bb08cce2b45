#include "collector/snapshot/threads/interrupted_calls.hpp"

#include <bit>
#include <cerrno>

#include "collector/snapshot/threads/system_calls.hpp"
#include "collector/snapshot/threads/tracing.hpp"

namespace memreel::collector {

bool InterruptedCalls::mend(uint32_t thread, ThreadRegisters& registers) {
    return is_interrupted_wait(registers) ? mend_wait(thread, registers) : mend_transfer(thread, registers);
}

bool InterruptedCalls::mend_wait(uint32_t thread, ThreadRegisters& registers) {
    const std::optional<WaitTimeout> timeout =
        waits_ != nullptr ? timeout_of(thread, registers) : std::nullopt;
    const bool is_of_socket = timeout && timeout->socket_option != 0;
    if (!timeout || (is_of_socket && !may_ask_socket(thread))) return registers.restart_call();

    RestartedWait& wait = (*waits_)[thread];
    const ThreadContext context = registers.context();
    const auto now = std::chrono::steady_clock::now();
    if (wait.moved_at && is_in_finisher(thread, registers) && context.stack_pointer < wait.stack_pointer) {
        const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(now - *wait.moved_at);
        if (!is_of_socket && waited < timeout->length) return registers.restart_call();
        registers.set_result(is_of_socket ? ring::kHasWaited - waited.count() : timeout->result);
        return true;
    }
    if (wait.registers != context.registers || !has_finisher(thread)) {
        wait.registers = context.registers;
        return registers.restart_call();
    }
    wait = {.moved_at = now, .stack_pointer = context.stack_pointer};
    const ring::FinisherTask task{.done = timeout->socket_option, .shape = ring::CallShape::kWait};
    registers.return_through(finisher_.entry, std::bit_cast<uint64_t>(task));
    return true;
}

bool InterruptedCalls::mend_transfer(uint32_t thread, ThreadRegisters& registers) {
    if (registers.result() <= 0 || registers.result() >= ring::kCutByStop) return false;
    std::optional<ring::FinisherTask> task = rest_of_transfer(thread, registers);
    if (!task) return false;
    if (is_in_finisher(thread, registers)) {
        // Unless it is a wait that has been moved there, and has turned into a transfer.
        const bool is_moved_wait =
            waits_ != nullptr && waits_->contains(thread) && waits_->at(thread).moved_at;
        if (!is_moved_wait) return registers.set_result(registers.result() | ring::kCutByStop), true;
    }
    if (!has_finisher(thread)) return false;
    if (task->only_stream != 0 && !may_ask_socket(thread)) task->only_stream = task->goal = 0;
    if (waits_ != nullptr) waits_->erase(thread);
    registers.return_through(finisher_.entry, std::bit_cast<uint64_t>(*task));
    return true;
}

bool InterruptedCalls::is_in_finisher(uint32_t thread, const ThreadRegisters& registers) const {
    return finisher_.code.overlaps(Range::sized(registers.instruction_pointer(), 1)) && has_finisher(thread);
}

bool InterruptedCalls::has_finisher(uint32_t thread) const {
    return peek_word(thread, finisher_.entry - sizeof ring::kFinisherSignature) == ring::kFinisherSignature;
}

bool InterruptedCalls::may_ask_socket(uint32_t thread) const {
    return peek_byte(thread, finisher_.forbids_socket_options) == 0;
}

}  // namespace memreel::collector
