#include "collector/translate/heap_names.hpp"

#include <utility>

namespace memreel::collector {

const std::string* HeapNames::find(uint64_t handle) const {
    const auto slot = slots_.find(handle / kHandlesPerPage);
    if (slot == slots_.end()) return nullptr;
    const Page& page = *slot->second.page;
    const auto found = page.find(handle);
    return found != page.end() ? &found->second : nullptr;
}

HeapNames::Page& HeapNames::own_page(uint64_t handle) {
    Slot& slot = slots_[handle / kHandlesPerPage];
    if (std::exchange(slot.is_shared, false)) slot.page = std::make_shared<Page>(*slot.page);
    return *slot.page;
}

void HeapNames::assign(uint64_t handle, std::string name) { own_page(handle)[handle] = std::move(name); }

void HeapNames::erase(uint64_t handle) {
    Page& page = own_page(handle);
    page.erase(handle);
    if (page.empty()) slots_.erase(handle / kHandlesPerPage);
}

HeapNames HeapNames::share() {
    for (auto& [index, slot] : slots_) slot.is_shared = true;
    return *this;
}

}  // namespace memreel::collector
