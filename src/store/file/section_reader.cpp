#include "store/file/section_reader.hpp"

namespace memreel::store {

std::string RawSectionReader::read(size_t size) {
    if (size > body_size_ - position_) throw Error("a part passes its end");
    std::string bytes = stream_->read(size);
    if (bytes.size() != size) throw Error("the file has become shorter");
    position_ += size;
    return bytes;
}

std::string RawSectionReader::read_part() {
    const uint64_t offset = body_offset_ + position_;
    const PartHeader header = header_from<PartHeader>(read(sizeof(PartHeader))).value();
    if (header.size > kMaxPartBytes || header.stored_size > header.size)
        throw Error("a part has an impossible size");
    return unpack_part(offset, header, read(header.stored_size));
}

void RawSectionReader::move_to(uint64_t position) {
    if (position > body_size_) throw Error("an offset points outside it");
    if (position != position_) stream_->seek(static_cast<int64_t>(position - position_));
    position_ = position;
}

}  // namespace memreel::store
