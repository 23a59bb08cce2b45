#pragma once

// Hooks the allocators that are inside the program's modules. ring/linked_allocators.hpp has the protocol.

#include <atomic>
#include <span>

#include "recorder/attributes.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::recorder {

// Patches the modules that were loaded since the last call. The caller must be one of the loader's
// initialisers, so that the list of modules stands still and no thread runs their code yet.
void patch_new_modules();

// As an attach begins. The modules that are loaded by now are the collector's to patch.
void grant_slots(std::span<const ring::SlotWish> wishes);

}  // namespace memreel::recorder
