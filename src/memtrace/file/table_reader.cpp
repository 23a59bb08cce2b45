#include "memtrace/file/table_reader.hpp"

#include "memtrace/file/file_layout.hpp"
#include "store/file/framing.hpp"

namespace memreel::memtrace {

TableReader::TableReader(const File& file, uint64_t offset, size_t unit_bytes, size_t max_length)
    : file_(file),
      offset_(offset),
      unit_bytes_(unit_bytes),
      max_length_(max_length),
      budget_(16 * file.size()) {
    if (offset < sizeof(TableOffsets) || offset >= file.size()) return;
    // The count is not stored, but the first entry's data follows the last entry.
    if (const auto first = store::header_from<TableEntry>(file.read_at(offset, sizeof(TableEntry))))
        count_ = first->offset / sizeof(TableEntry);
}

std::optional<std::string> TableReader::read(uint64_t index) {
    if (index >= count_) return std::nullopt;
    const auto entry = store::header_from<TableEntry>(
        file_.read_at(offset_ + index * sizeof(TableEntry), sizeof(TableEntry)));
    if (!entry || entry->length > max_length_) return std::nullopt;
    const size_t size = entry->length * unit_bytes_;
    if (size > budget_) return std::nullopt;
    budget_ -= size;
    std::string data = file_.read_at(offset_ + entry->offset, size);
    return data.size() == size ? std::optional(std::move(data)) : std::nullopt;
}

}  // namespace memreel::memtrace
