#pragma once

// How a call of the program comes to a hook, and goes on from there to the real function.
//
// - By preloading. The recorder exports a hook under the function's name (MEMREEL_EXPORT), and comes first
//   among the libraries, so the loader binds calls to it. Next<> (next.hpp) finds the real function.
// - By redirection, which this file does. It is for functions that the recorder must not export, or that the
//   loader would find elsewhere first. It rewrites the symbol of the module that defines the function, and
//   the slots that the loader has already filled from that symbol.
// - By a patch of the function's entry, after an attach: see attach/entry_hooks.hpp.
//
// Each way, a hook is an ordinary function that calls the real one through a pointer.

#include <cstdint>
#include <span>
#include <string_view>

#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder {

struct Binding {
    std::string_view name;
    uint64_t hook = 0;
    uint64_t real = 0;  // 0 until it is redirected
};

// Makes the loader and dlsym find the hook from now on, where they would have found the function of `owner`,
// which must define it. False if the kernel refuses.
bool redirect_symbol(const MappedElf& owner, Binding& binding);

// Does the same for the calls of those functions of `owner` that are bound already, in all modules. The
// owner's calls of itself are tied to the real functions, or a hook would run twice for one call.
bool redirect_calls(const MappedElf& owner, std::span<const Binding> bindings);

}  // namespace memreel::recorder
