#pragma once

// How the allocators inside a program come to be hooked. The loader binds no call of theirs, so their entries
// are patched. Only the collector reads symbol tables, and only the recorder writes code. The recorder asks
// about each module after the loader has relocated it, and before any of its code has run:
//
//   recorder                                          collector
//   is the module in the Bell's PlainModules? Done
//   kModuleQuery, kInspect  ----------------------->  reads the symbols, or remembers them
//                           <-----------------------  the number of functions to patch. If that is 0 and
//   maps a PatchSlot for each, near the module        there is nothing to say, the module is plain
//   kModuleQuery, kPlan     ----------------------->  writes the slots into the shared memory
//   copies the slots        <-----------------------  their number again, or 0
//   writes the jumps
//   kModuleQuery, kRefused  ----------------------->  only if the kernel would not let it
//
// The loader's lock keeps queries apart.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "ring/signature.hpp"

namespace memreel::ring {

enum class ModuleStep : uint8_t {
    kInspect,
    kPlan,
    // These two get no answer.
    kRefused,
    kHookedAlready,  // the module is a shared allocator, for which the preloaded hooks stand
};

// The first fields of a kModuleQuery record. The module's path follows, which is empty for the executable.
struct ModuleQuery {
    uint64_t step;
    uint64_t serial;
    uint64_t key;  // in PlainModules
    uint64_t bias;
    uint64_t exports_malloc;
    // For kPlan.
    uint64_t slots;
    uint64_t hook;
    uint64_t reply_offset;  // in the shared memory
};
inline constexpr size_t kModuleQueryFields = sizeof(ModuleQuery) / sizeof(uint64_t);

struct ModuleMailbox {
    std::atomic<uint32_t> functions{0};  // stored first
    std::atomic<uint32_t> answered{0};   // the serial of the last query; a futex
};

// The modules in which there is nothing to patch, so that later processes need not wait to be told. It is a
// cache: an entry may be pushed out.
class PlainModules {
public:
    bool contains(uint64_t key) const {
        for (size_t probe = 0; probe < kProbes; ++probe) {
            if (entries_[place_of(key, probe)].load(std::memory_order_relaxed) == tag_of(key)) return true;
        }
        return false;
    }
    void add(uint64_t key) {
        size_t probe = 0;
        while (probe + 1 < kProbes && entries_[place_of(key, probe)].load(std::memory_order_relaxed) != 0)
            ++probe;
        entries_[place_of(key, probe)].store(tag_of(key), std::memory_order_relaxed);
    }

private:
    static constexpr size_t kEntries = 896;
    static constexpr size_t kProbes = 8;

    static uint32_t tag_of(uint64_t key) { return key >> 32 | 1; }
    static size_t place_of(uint64_t key, size_t probe) { return (key % kEntries + probe) % kEntries; }

    std::array<std::atomic<uint32_t>, kEntries> entries_{};
};

// A pool is a heap that the user has named by its functions.
inline constexpr size_t kMaxPools = 32;
// So many words of a call's arguments on the stack are passed on.
inline constexpr size_t kStackArgumentWords = 16;

// Which hook serves a patched function. Their entries lie kRouteBytes apart, in this order.
enum class Route : uint8_t {
    // These three keep only the registers that the ABI has a callee keep.
    kAllocation,  // of as many bytes as the first argument says
    kFree,        // of the first argument
    kByAbi,
    kAllRegisters,
};
inline constexpr uint64_t kRouteBytes = 64;

// What the hook must know of a patched function.
struct PatchedFunction {
    static constexpr uint8_t kMallocHeap = UINT8_MAX;

    Signature signature;
    uint8_t pool = kMallocHeap;
    // A pool or `this` may come before the arguments that the signature counts. The first call tells.
    bool may_take_pool = false;
    bool may_have_stack_arguments = false;
    bool may_throw = false;
    // Its blocks may come from the preloaded malloc, whose calls are then part of its own.
    bool may_wrap_malloc = false;
    // It may call functions that its callers' compiler has not seen, so they expect no more than the ABI
    // promises. It takes no floating-point number, and nothing on the stack.
    bool is_called_by_abi = false;
    uint64_t original = 0;

    Route route() const {
        if (!is_called_by_abi) return Route::kAllRegisters;
        if (signature == Signature::of(Effect::kAllocate, "s")) return Route::kAllocation;
        return signature == Signature::of(Effect::kFree, "p") ? Route::kFree : Route::kByAbi;
    }
    bool operator==(const PatchedFunction&) const = default;
};

// All of one patch, as it lies in executable memory near the module.
struct alignas(64) PatchSlot {
    struct Write {
        uint64_t address = 0;
        uint8_t size = 0;
        std::array<uint8_t, 7> bytes{};

        bool operator==(const Write&) const = default;
    };

    std::array<uint8_t, 256> trampoline{};  // its relay passes the address of `function` to the hook
    PatchedFunction function;
    Write padding;  // may be empty
    Write entry;
    Write undo;

    bool operator==(const PatchSlot&) const = default;
};

// A module that has slots. The recorder keeps these where a collector that attaches or detaches finds them,
// also in a forked child.
struct PatchedModule {
    uint64_t bias = 0;
    uint64_t slots = 0;
    uint64_t functions = 0;  // 0 if the entry is free
    // A collector has patched or restored the module while threads were in it, and one may stay in a slot for
    // ever.
    uint64_t keeps_slots = 0;
};

inline constexpr size_t kMaxPatchedModules = 64;

// During an attach the collector writes the patches itself, and asks the recorder only for slots.
struct SlotWish {
    static constexpr uint64_t kHookedAlready = 1;

    uint64_t near = 0;   // an address in the module; 0 ends the list
    uint64_t bytes = 0;  // 0 if the module has slots from before
};

inline constexpr size_t kMaxSlotWishes = 16;

struct PatchState {
    uint64_t hook = 0;
    // For each SlotWish the address, kHookedAlready, or 0.
    std::array<uint64_t, kMaxSlotWishes> granted{};
    std::array<PatchedModule, kMaxPatchedModules> modules{};
};

}  // namespace memreel::ring
