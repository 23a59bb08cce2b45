#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "store/file/section_offset.hpp"
#include "store/file/sink.hpp"
#include "store/file/storage.hpp"

namespace memreel::store {

// The writing end of a trace file. One section is open at a time.
class SectionFile {
public:
    // Starts a new trace.
    explicit SectionFile(std::unique_ptr<Sink> sink);
    // Continues an existing trace after its whole sections, and drops whatever follows those.
    SectionFile(std::unique_ptr<Sink> sink, std::span<const SectionEntry> existing);

    // Writes a list of all sections so far, which makes the file quick to open. More sections may follow it.
    void write_directory();
    // Says that every event up to `time` is in the sections so far. The mark is the header of an uncommitted
    // section at the end of the file. The next section overwrites it and the directory removes it, so it can
    // be renewed any number of times without making the file grow.
    void mark_progress(uint64_t time);
    uint64_t size() const { return end_; }
    // Returns once all that was written has arrived, also at a listener.
    void confirm() { sink_->confirm(); }

private:
    friend class RawSectionWriter;

    void list(SectionKind kind, uint64_t body_size, std::string_view summary);
    std::string uncommitted_header(uint64_t offset) const;

    std::unique_ptr<Sink> sink_;
    uint64_t progress_ = 0;
    uint64_t end_ = sizeof(FileHeader);
    bool section_open_ = false;
    // The parts of the directory so far. They take about a hundred bytes for each chunk of 65,536 events.
    std::vector<std::string> listing_;
};

// Writes one section. A short section is gathered in memory, and written at once by close(). A long one is
// written as it grows, behind a header of kind kUncommitted at which readers stop, and close() then rewrites
// that header. A writer that is destroyed before close() leaves nothing in the file.
class RawSectionWriter {
public:
    RawSectionWriter(SectionFile& file, SectionKind kind);
    RawSectionWriter(const RawSectionWriter&) = delete;
    RawSectionWriter& operator=(const RawSectionWriter&) = delete;
    ~RawSectionWriter();

    void write_part(std::string_view bytes);
    void write_part(const PackedPart& part);
    void close(std::string_view summary = {});

protected:
    uint64_t body_size() const { return spilled_ + pending_.size() - sizeof(SectionHeader); }

private:
    void spill();

    SectionFile& file_;
    SectionKind kind_;
    std::string pending_;
    uint64_t spilled_ = 0;
    bool touched_file_ = false;
    bool closed_ = false;
};

template <SectionKind Kind>
class SectionWriter : public RawSectionWriter {
public:
    explicit SectionWriter(SectionFile& file) : RawSectionWriter(file, Kind) {}

    // Returns the offset at which the next part will be written.
    SectionOffset<Kind> offset() const { return SectionOffset<Kind>(body_size()); }
};

}  // namespace memreel::store
