#include "net/arriving_trace.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "store/sections/chunk/chunk.hpp"

namespace memreel::net {

ArrivingTrace::ArrivingTrace(File file, Recording& recording)
    : reader_(file.path(), O_RDONLY), sink_(std::move(file)), recording_(recording) {}

void ArrivingTrace::check_within_open_section(uint64_t offset) const {
    if (offset < whole_ || offset > size_)
        throw Error("it writes at byte {}, outside the section that begins at {}", offset, whole_);
}

void ArrivingTrace::write_at(uint64_t offset, std::string_view bytes) {
    check_within_open_section(offset);
    if (whole_ == 0) {
        if (!bytes.starts_with(store::bytes_of(store::FileHeader{})))
            throw Error("it sends no trace of format {}: use the same memreel at both ends",
                        store::kFormatVersion);
        whole_ = sizeof(store::FileHeader);
    }
    // The size is updated first, so that the bytes of a write that fails halfway can still be truncated away.
    size_ = std::max(size_, offset + bytes.size());
    sink_.write_at(offset, bytes);
    while (accept_section()) {
    }
}

void ArrivingTrace::truncate(uint64_t size) {
    check_within_open_section(size);
    sink_.truncate(size);
    size_ = size;
}

bool ArrivingTrace::accept_section() {
    const auto header =
        store::header_from<store::SectionHeader>(reader_.read_at(whole_, sizeof(store::SectionHeader)));
    if (!header) return false;
    if (!header->intact(whole_)) throw Error("the section at byte {} has a damaged header", whole_);
    const uint64_t body = whole_ + sizeof(store::SectionHeader);
    if (header->kind == store::SectionKind::kUncommitted || header->body_size > size_ - body ||
        header->summary_size > size_ - body - header->body_size) {
        return false;
    }
    const std::string summary = reader_.read_at(body + header->body_size, header->summary_size);
    if (!header->matches(summary)) throw Error("the section at byte {} has a damaged summary", whole_);
    if (header->kind == store::SectionKind::kChunk) {
        const store::ChunkSummary chunk = store::decode_chunk_summary(summary);
        recording_.events = chunk.first_event + chunk.events;
        recording_.live_bytes = chunk.total.last;
        recording_.peak_bytes = std::max(recording_.peak_bytes, chunk.total.most);
    }
    last_kind_ = header->kind;
    whole_ = body + header->body_size + header->summary_size;
    return true;
}

}  // namespace memreel::net
