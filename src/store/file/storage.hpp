#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "store/file/framing.hpp"

namespace memreel::store {

struct SectionEntry {
    SectionKind kind{};
    size_t index = 0;     // among all sections
    uint64_t offset = 0;  // of its header in the file
    uint64_t body_size = 0;
    std::string_view summary;  // its checksum is verified; valid as long as the storage

    uint64_t body_offset() const { return offset + sizeof(SectionHeader); }
    uint64_t end() const { return body_offset() + body_size + summary.size(); }
    uint64_t size() const { return end() - offset; }
};

// Describes what follows the last whole section: nothing, the start of another section, or damage.
struct Tail {
    enum class Kind : uint8_t { kNothing, kCut, kDamaged };

    Kind kind{};
    uint64_t offset = 0;
    std::string problem;
    bool has_writer = false;  // the file is still being recorded
    uint64_t progress = 0;    // the time in the progress mark, or 0; see SectionFile::mark_progress
};

// Reads the raw bytes of one section's body. It keeps its storage alive.
class SectionStream {
public:
    virtual ~SectionStream() = default;
    virtual std::string read(size_t size) = 0;
    virtual void seek(int64_t distance) = 0;
};

// The committed sections of a trace, as they were when it was opened. Safe to share between threads.
class Storage : public std::enable_shared_from_this<Storage> {
public:
    virtual ~Storage() = default;
    virtual const std::string& path() const = 0;
    virtual std::span<const SectionEntry> sections() const = 0;
    virtual const Tail& tail() const = 0;
    virtual std::unique_ptr<SectionStream> open(const SectionEntry& section) const = 0;
    // Reads what lies outside the bodies, such as a header. The path may name another file by now.
    virtual std::string read_framing(uint64_t offset, size_t size) const = 0;
    // The format version in the file's header.
    uint32_t version() const;

    // Runs `work`, and rewords any Error from it as damage in this section.
    template <class Work>
    auto decode(const SectionEntry& section, Work work) const {
        try {
            return work();
        } catch (const Error& cause) {
            throw Error("{} is damaged in section {} ({}, at byte {}): {}", path(), section.index,
                        name_of(section.kind), section.offset, cause.what());
        }
    }
};

// Whether the file stops early. A finished file ends with a directory.
inline bool is_cut(const Storage& storage) {
    return storage.tail().kind == Tail::Kind::kCut || storage.sections().empty() ||
           storage.sections().back().kind != SectionKind::kDirectory;
}

// Uses the directory if the file ends with a sound one, and walks the section headers otherwise.
std::shared_ptr<const Storage> open_storage(const std::string& path);

// Has only the first section, which says what process the trace is of. It takes the same time for any trace.
std::shared_ptr<const Storage> open_first_section(const std::string& path);

// Implements --logread. The result logs each read and seek, and writes `PATH.log` when it is destroyed.
std::shared_ptr<const Storage> with_read_log(std::shared_ptr<const Storage> storage);

}  // namespace memreel::store
