#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "base/file.hpp"
#include "model/snapshot.hpp"
#include "symbols/elf/data_symbols.hpp"

namespace memreel::collector {

// The data symbols of the binaries that snapshots have needed lately. All images of a recording share it.
class DataSymbolCache {
public:
    // `root` is the process's root folder, which may not be the collector's.
    std::shared_ptr<const symbols::DataSymbols> symbols_of(const SnapshotModule& module,
                                                           const Descriptor& root);

private:
    struct Entry {
        std::string path;
        std::string build_id;
        std::shared_ptr<const symbols::DataSymbols> symbols;
    };

    std::mutex mutex_;
    std::list<Entry> recent_;
};

}  // namespace memreel::collector
