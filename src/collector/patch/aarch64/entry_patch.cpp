#include "collector/patch/a64/entry_patch.hpp"

namespace memreel::collector {

EntryPatch plan_entry_patch(const PatchRequest& request, const ReadCode& read) {
    return a64::plan_entry_patch(request, read);
}

}  // namespace memreel::collector
