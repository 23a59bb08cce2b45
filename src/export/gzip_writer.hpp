#pragma once

#include <zlib.h>

#include "base/output_file.hpp"

namespace memreel::exports {

// Compresses into a file as it is written to.
class GzipWriter {
public:
    explicit GzipWriter(OutputFile& out);
    GzipWriter(const GzipWriter&) = delete;
    GzipWriter& operator=(const GzipWriter&) = delete;
    ~GzipWriter() { deflateEnd(&stream_); }

    void write(std::string_view bytes);
    void finish() { compress(Z_FINISH); }

private:
    void compress(int flush);

    OutputFile& out_;
    z_stream stream_{};
    std::string pending_;
};

}  // namespace memreel::exports
