#include "store/file/section_writer.hpp"

#include "base/error.hpp"

namespace memreel::store {

SectionFile::SectionFile(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {
    sink_->write_at(0, bytes_of(FileHeader{}));
}

SectionFile::SectionFile(std::unique_ptr<Sink> sink, std::span<const SectionEntry> existing)
    : sink_(std::move(sink)) {
    for (const SectionEntry& entry : existing) list(entry.kind, entry.body_size, entry.summary);
    sink_->truncate(end_);
}

void SectionFile::list(SectionKind kind, uint64_t body_size, std::string_view summary) {
    if (listing_.empty() || listing_.back().size() >= kDefaultPartBytes) listing_.emplace_back();
    listing_.back() += to_bytes(kind, body_size, summary);
    end_ += sizeof(SectionHeader) + body_size + summary.size();
}

std::string SectionFile::uncommitted_header(uint64_t offset) const {
    return std::string(bytes_of(SectionHeader::make(offset, SectionKind::kUncommitted, progress_, {})));
}

void SectionFile::mark_progress(uint64_t time) {
    progress_ = time;
    sink_->write_at(end_, uncommitted_header(end_));
}

void SectionFile::write_directory() {
    progress_ = 0;
    ByteWriter own_offset;
    own_offset.put_fixed64(end_);
    SectionWriter<SectionKind::kDirectory> out(*this);
    for (const std::string& part : listing_) out.write_part(part);
    out.close(own_offset.take());
    sink_->confirm();
}

RawSectionWriter::RawSectionWriter(SectionFile& file, SectionKind kind)
    : file_(file), kind_(kind), pending_(file.uncommitted_header(file.end_)) {
    if (std::exchange(file_.section_open_, true)) throw Error("two sections are being written at once");
}

RawSectionWriter::~RawSectionWriter() {
    if (closed_) return;
    file_.section_open_ = false;
    try {
        if (touched_file_) file_.sink_->truncate(file_.end_);
    } catch (const Error&) {
        // Readers stop at the uncommitted header, so the leftover bytes do no harm.
    }
}

void RawSectionWriter::write_part(std::string_view bytes) { write_part(pack_part(bytes)); }

void RawSectionWriter::write_part(const PackedPart& part) {
    append_part(pending_, file_.end_ + spilled_ + pending_.size(), part);
    if (pending_.size() >= kDefaultPartBytes) spill();
}

void RawSectionWriter::spill() {
    touched_file_ = true;
    file_.sink_->write_at(file_.end_ + spilled_, pending_);
    spilled_ += pending_.size();
    pending_.clear();
}

void RawSectionWriter::close(std::string_view summary) {
    const SectionHeader header = SectionHeader::make(file_.end_, kind_, body_size(), summary);
    const bool header_written = spilled_ != 0;
    if (!header_written) pending_.replace(0, sizeof header, bytes_of(header));
    pending_ += summary;
    if (file_.progress_ != 0) pending_ += file_.uncommitted_header(file_.end_ + spilled_ + pending_.size());
    spill();
    if (header_written) file_.sink_->write_at(file_.end_, bytes_of(header));
    file_.list(kind_, header.body_size, summary);
    file_.section_open_ = false;
    closed_ = true;
}

}  // namespace memreel::store
