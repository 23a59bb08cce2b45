#include <fcntl.h>

#include <deque>
#include <filesystem>
#include <vector>

#include "store/file/section_reader.hpp"
#include "store/file/sink.hpp"
#include "store/file/storage.hpp"

namespace memreel::store {
namespace {

class FileStream final : public SectionStream {
public:
    FileStream(std::shared_ptr<const File> file, uint64_t offset) : file_(std::move(file)), offset_(offset) {}

    std::string read(size_t size) override {
        return file_->read_at(std::exchange(offset_, offset_ + size), size);
    }
    void seek(int64_t distance) override { offset_ += static_cast<uint64_t>(distance); }

private:
    std::shared_ptr<const File> file_;
    uint64_t offset_;
};

File open_regular(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) throw Error("{} is a directory, not a trace", path);
    if (std::filesystem::is_other(path, ignored))
        throw Error("{} is not a regular file, which a trace must be", path);
    return {path, O_RDONLY};
}

// Lists the sections of a trace file. A finished file has a directory, which its last eight bytes point to.
// Any other is walked from header to header, up to the first section that is not whole.
class FileStorage final : public Storage {
public:
    enum class Extent { kWhole, kFirstSection };

    FileStorage(const std::string& path, Extent extent) : file_(open_regular(path)) {
        // Look for a writer before taking the size. In the other order, a writer that finishes in between
        // would make the file look cut short.
        tail_.has_writer = FileSink::has_writer(file_);
        size_ = file_.size();
        if (!read_file_header()) return;
        if (extent == Extent::kFirstSection) {
            read_section();
        } else if (!read_directory()) {
            walk_sections();
        }
    }

    const std::string& path() const override { return file_.path(); }
    std::span<const SectionEntry> sections() const override { return sections_; }
    const Tail& tail() const override { return tail_; }
    std::string read_framing(uint64_t offset, size_t size) const override {
        return file_.read_at(offset, size);
    }

    // Under `record --keep-size` the writer may have replaced the file and let go of it just as it was
    // opened. It would then look cut short.
    bool was_just_replaced() const { return !tail_.has_writer && is_cut(*this) && file_.was_replaced(); }
    std::unique_ptr<SectionStream> open(const SectionEntry& section) const override {
        return std::make_unique<FileStream>(std::shared_ptr<const File>(shared_from_this(), &file_),
                                            section.body_offset());
    }

private:
    bool read_file_header() {
        const std::string bytes = file_.read_at(0, sizeof(FileHeader));
        if (bytes.empty()) throw Error("{} is empty, not a trace", path());
        const std::string_view magic(FileHeader::kMagic.data(), FileHeader::kMagic.size());
        if (!magic.starts_with(bytes.substr(0, magic.size())))
            throw Error("{} is not a memreel trace", path());
        const std::optional<FileHeader> header = header_from<FileHeader>(bytes);
        if (!header) return stop(Tail::Kind::kCut, "the file ends inside its header");
        if (header->version != ~header->inverse_version || header->version < kFirstFormatVersion)
            throw Error("{} is damaged in its file header", path());
        if (header->version > kFormatVersion) {
            throw Error(
                "{} has format version {}, and this memreel reads up to version {}: use a newer memreel",
                path(), header->version, kFormatVersion);
        }
        tail_.offset = sizeof(FileHeader);
        return true;
    }

    bool read_directory() {
        if (size_ < sizeof(FileHeader) + sizeof(SectionHeader) + sizeof(uint64_t)) return false;
        const std::string& summary =
            summaries_.emplace_back(file_.read_at(size_ - sizeof(uint64_t), sizeof(uint64_t)));
        const uint64_t offset = header_from<uint64_t>(summary).value_or(size_);
        if (offset >= size_) return false;
        const auto header = header_from<SectionHeader>(file_.read_at(offset, sizeof(SectionHeader)));
        if (!header || !header->intact(offset) || header->kind != SectionKind::kDirectory) return false;
        const SectionEntry directory{header->kind, 0, offset, header->body_size, summary};
        if (directory.end() != size_ || !header->matches(summary)) return false;
        try {
            list_from(directory);
            return true;
        } catch (const Error&) {
            // The directory only speeds things up. `verify` names it as damaged.
            sections_.clear();
            tail_.offset = sizeof(FileHeader);
            return false;
        }
    }

    void list_from(const SectionEntry& directory) {
        const std::shared_ptr<const File> unowned(std::shared_ptr<const File>(), &file_);
        RawSectionReader reader(std::make_unique<FileStream>(unowned, directory.body_offset()), directory);
        while (!reader.done()) {
            for (ByteReader in(summaries_.emplace_back(reader.read_part())); !in.done();) {
                SectionEntry entry;
                in.get(entry.kind, entry.body_size, entry.summary);
                if (entry.body_size > size_ || tail_.offset > size_) ByteReader::malformed();
                add(entry.kind, entry.body_size, entry.summary);
            }
        }
        if (tail_.offset != directory.offset) ByteReader::malformed();
        add(directory.kind, directory.body_size, directory.summary);
    }

    void walk_sections() {
        while (tail_.offset < size_ && read_section()) {
        }
    }

    bool read_section() {
        const uint64_t offset = tail_.offset;
        const size_t index = sections_.size();
        const auto header = header_from<SectionHeader>(file_.read_at(offset, sizeof(SectionHeader)));
        const std::string cut = fmt::format("the file ends inside section {}", index);
        if (!header || offset + sizeof *header > size_) return stop(Tail::Kind::kCut, cut);
        if (!header->intact(offset)) {
            return stop(Tail::Kind::kDamaged, fmt::format("the header of section {} is damaged", index));
        }
        if (header->kind == SectionKind::kUncommitted) tail_.progress = header->body_size;
        const uint64_t room = size_ - offset - sizeof *header;
        if (header->kind == SectionKind::kUncommitted || header->body_size > room ||
            header->summary_size > room - header->body_size) {
            return stop(Tail::Kind::kCut, cut);
        }
        const std::string& summary = summaries_.emplace_back(
            file_.read_at(offset + sizeof *header + header->body_size, header->summary_size));
        if (!header->matches(summary)) {
            return stop(Tail::Kind::kDamaged, fmt::format("the summary of section {} ({}) is damaged", index,
                                                          name_of(header->kind)));
        }
        add(header->kind, header->body_size, summary);
        return true;
    }

    void add(SectionKind kind, uint64_t body_size, std::string_view summary) {
        sections_.push_back({kind, sections_.size(), tail_.offset, body_size, summary});
        tail_.offset = sections_.back().end();
    }

    bool stop(Tail::Kind kind, std::string problem) {
        // While a writer rewrites a header, a reader may see half of it. So what looks like damage in a
        // growing file is only its end so far.
        tail_.kind = tail_.has_writer ? Tail::Kind::kCut : kind;
        tail_.problem = std::move(problem);
        return false;
    }

    File file_;
    uint64_t size_ = 0;
    std::deque<std::string> summaries_;
    std::vector<SectionEntry> sections_;
    Tail tail_;
};

std::shared_ptr<const Storage> open_current(const std::string& path, FileStorage::Extent extent) {
    auto storage = std::make_shared<FileStorage>(path, extent);
    while (storage->was_just_replaced()) storage = std::make_shared<FileStorage>(path, extent);
    return storage;
}

}  // namespace

uint32_t Storage::version() const {
    return header_from<FileHeader>(read_framing(0, sizeof(FileHeader))).value_or(FileHeader{}).version;
}

std::shared_ptr<const Storage> open_storage(const std::string& path) {
    return open_current(path, FileStorage::Extent::kWhole);
}

std::shared_ptr<const Storage> open_first_section(const std::string& path) {
    return open_current(path, FileStorage::Extent::kFirstSection);
}

}  // namespace memreel::store
