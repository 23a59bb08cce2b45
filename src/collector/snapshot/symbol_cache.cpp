#include "collector/snapshot/symbol_cache.hpp"

#include <fcntl.h>

#include <algorithm>

namespace memreel::collector {
namespace {

constexpr size_t kMaxCachedBinaries = 256;

}  // namespace

std::shared_ptr<const symbols::DataSymbols> DataSymbolCache::symbols_of(const SnapshotModule& module,
                                                                        const Descriptor& root) {
    std::unique_lock lock(mutex_);
    const auto known = std::ranges::find_if(recent_, [&](const Entry& entry) {
        return entry.build_id == module.build_id && entry.path == module.path;
    });
    if (known != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, known);
        return known->symbols;
    }
    lock.unlock();

    const Descriptor file(
        openat(root.get(), ("." + module.path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    auto symbols = std::make_shared<const symbols::DataSymbols>(
        symbols::ModuleQuery{module.path, module.build_id, file.get()});
    // Without a build id, the next process may have another file under this path.
    if (module.build_id.empty()) return symbols;
    lock.lock();
    recent_.push_front({module.path, module.build_id, symbols});
    if (recent_.size() > kMaxCachedBinaries) recent_.pop_back();
    return symbols;
}

}  // namespace memreel::collector
