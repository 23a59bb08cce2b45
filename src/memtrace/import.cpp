#include "memtrace/import.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "memtrace/file/file_layout.hpp"
#include "memtrace/file/footer.hpp"
#include "memtrace/stream/stream_importer.hpp"

namespace memreel::memtrace {
namespace {

constexpr size_t kReadBytes = 128 << 10;

Format recognise(const File& file) {
    const std::string start = file.read_at(0, kReadBytes);
    if (find_footer(file) || start == store::bytes_of(TableOffsets{})) return Format::kFile;
    if (start.size() > sizeof(TableOffsets)) {
        RecordHeader first;
        start.copy(reinterpret_cast<char*>(&first), sizeof first, sizeof(TableOffsets));
        if (record_size(first.code) != 0 && first.back_distance == sizeof(TableOffsets)) return Format::kFile;
    }
    try {
        std::string_view bytes = start;
        return StreamDecoder().next(bytes) != nullptr ? Format::kStream : Format::kOther;
    } catch (const Error&) {
        return Format::kOther;
    }
}

ImportResult import_stream(const File& file, const ImportOptions& options) {
    StreamImporter importer({.open_sink = [&](const Client&) { return options.open_sink(); }});
    const uint64_t size = file.size();
    std::string buffer(kReadBytes, '\0');
    for (uint64_t done = 0; importer.fault().empty();) {
        const ssize_t count = ::read(file.descriptor(), buffer.data(), buffer.size());
        if (count == 0) break;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw errno_error("cannot read {}", file.path());
        importer.feed({buffer.data(), static_cast<size_t>(count)});
        options.progress(done += static_cast<uint64_t>(count), size);
    }
    try {
        return importer.finish();
    } catch (const Error& cause) {
        if (importer.trace() != nullptr) throw;
        const bool regular = std::filesystem::is_regular_file(file.path());
        throw Error("{} is {}: {}", file.path(),
                    regular ? "neither an .mtrace file nor a MemTrace stream"
                            : "no MemTrace stream, and an .mtrace file cannot be read from a pipe",
                    cause.what());
    }
}

}  // namespace

Format recognise(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return Format::kOther;
    try {
        return recognise(File(path, O_RDONLY));
    } catch (const Error&) {
        return Format::kOther;
    }
}

ImportResult import_trace(const std::string& path, const ImportOptions& options) {
    const File file(path, O_RDONLY);
    if (std::filesystem::is_regular_file(path)) {
        if (store::header_from<store::FileHeader>(file.read_at(0, sizeof(store::FileHeader)))
                .value_or(store::FileHeader{{}})
                .magic == store::FileHeader::kMagic) {
            throw Error("{} is already a memreel trace: try `memreel report` on it", path);
        }
        if (recognise(file) == Format::kFile) return import_mtrace(file, options);
    }
    return import_stream(file, options);
}

}  // namespace memreel::memtrace
