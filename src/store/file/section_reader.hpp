#pragma once

#include "store/file/section_offset.hpp"
#include "store/file/storage.hpp"

namespace memreel::store {

// Reads a section part by part. Nothing is returned before its checksum has been checked.
class RawSectionReader {
public:
    RawSectionReader(std::unique_ptr<SectionStream> stream, const SectionEntry& section)
        : stream_(std::move(stream)), body_offset_(section.body_offset()), body_size_(section.body_size) {}

    std::string read_part();
    bool done() const { return position_ == body_size_; }

protected:
    void move_to(uint64_t position);

private:
    std::string read(size_t size);

    std::unique_ptr<SectionStream> stream_;
    uint64_t body_offset_;
    uint64_t body_size_;
    uint64_t position_ = 0;
};

template <SectionKind Kind>
class SectionReader : public RawSectionReader {
public:
    SectionReader(const Storage& storage, const SectionEntry& section)
        : RawSectionReader(storage.open(section), section) {
        if (section.kind != Kind) throw Error("it is not a {} section", name_of(Kind));
    }

    void seek(SectionOffset<Kind> offset) { move_to(offset.value_); }
};

}  // namespace memreel::store
