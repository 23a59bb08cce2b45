#pragma once

#include "net/recording.hpp"
#include "store/file/framing.hpp"
#include "store/file/sink.hpp"

namespace memreel::net {

// A trace file that an untrusted client writes. It must begin as a trace does, and grow section by section
// without holes. A whole section may never change. Any other write throws. What is inside a section is
// checked later, by whoever reads it.
class ArrivingTrace {
public:
    // Keeps the figures of `recording` up to date.
    ArrivingTrace(File file, Recording& recording);

    void write_at(uint64_t offset, std::string_view bytes);
    void truncate(uint64_t size);

    // Whether the last section is the one that closes a trace.
    bool finished() const { return last_kind_ == store::SectionKind::kDirectory && whole_ == size_; }
    bool empty() const { return last_kind_ == store::SectionKind::kUncommitted; }
    void drop_unfinished_section() { truncate(whole_); }

private:
    void check_within_open_section(uint64_t offset) const;
    bool accept_section();

    File reader_;
    store::FileSink sink_;
    Recording& recording_;
    uint64_t size_ = 0;
    uint64_t whole_ = 0;  // the end of the last whole section
    store::SectionKind last_kind_ = store::SectionKind::kUncommitted;
};

}  // namespace memreel::net
