#include "store/file/append.hpp"

#include <fcntl.h>

#include <algorithm>

namespace memreel::store {

void require_appendable(const Storage& storage) {
    const Tail& tail = storage.tail();
    if (tail.has_writer) {
        throw Error("{} is still being written by another memreel; wait until that has ended",
                    storage.path());
    }
    if (tail.kind == Tail::Kind::kDamaged || storage.sections().empty()) {
        throw Error("{} is damaged or cut short at byte {}, and was left as it is; see `memreel verify`",
                    storage.path(), tail.offset);
    }
}

void append_symbols(const Storage& storage, const SymbolBatch& batch) {
    auto sink = std::make_unique<FileSink>(File(storage.path(), O_RDWR));
    // The file may have changed since it was read. Now that the sink has locked it, it can be checked.
    const auto same = [](const SectionEntry& one, const SectionEntry& other) {
        return one.kind == other.kind && one.body_size == other.body_size && one.summary == other.summary;
    };
    const std::shared_ptr<const Storage> now = open_storage(storage.path());
    if (!std::ranges::equal(now->sections(), storage.sections(), same)) {
        throw Error("{} has changed meanwhile; try again", storage.path());
    }

    Sink& bytes = *sink;
    SectionFile file(std::move(sink), storage.sections());
    const uint64_t old_size = file.size();
    try {
        if (!batch.empty()) write_symbols(file, batch);
        file.write_directory();
    } catch (const Error&) {
        bytes.truncate(old_size);
        throw;
    }
}

}  // namespace memreel::store
