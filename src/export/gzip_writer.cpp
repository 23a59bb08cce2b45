#include "export/gzip_writer.hpp"

#include <array>

#include "base/error.hpp"

namespace memreel::exports {
namespace {

constexpr size_t kBufferBytes = 64 << 10;
constexpr int kLevel = 3;
constexpr int kGzipWindow = MAX_WBITS + 16;

}  // namespace

GzipWriter::GzipWriter(OutputFile& out) : out_(out) {
    if (deflateInit2(&stream_, kLevel, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        throw Error("there is not enough memory to compress the output");
}

void GzipWriter::write(std::string_view bytes) {
    pending_ += bytes;
    if (pending_.size() >= kBufferBytes) compress(Z_NO_FLUSH);
}

void GzipWriter::compress(int flush) {
    std::array<char, kBufferBytes> buffer{};
    stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
    stream_.avail_in = static_cast<uInt>(pending_.size());
    do {
        stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
        stream_.avail_out = buffer.size();
        if (deflate(&stream_, flush) == Z_STREAM_ERROR) throw Error("cannot compress the output");
        out_.write({buffer.data(), buffer.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
    pending_.clear();
}

}  // namespace memreel::exports
