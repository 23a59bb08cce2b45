#include <chrono>

#include "base/error.hpp"
#include "memtrace/stream/stream_importer.hpp"
#include "net/receiver.hpp"

namespace memreel::net {
namespace {

using std::chrono::system_clock;

class MemTraceReceiver final : public Receiver {
public:
    MemTraceReceiver(TraceFolder& folder, Recording& recording, uint64_t max_memory_bytes)
        : folder_(folder),
          recording_(recording),
          importer_({
              .open_sink = [this](const memtrace::Client& client) { return open_sink(client); },
              .client_address = recording.client,
              .start_unix_microseconds =
                  static_cast<uint64_t>(start_.time_since_epoch() / std::chrono::microseconds(1)),
              .max_memory_bytes = max_memory_bytes,
          }) {}

    bool feed(std::string_view bytes) override {
        importer_.feed(bytes);
        update();
        return !importer_.ended();
    }

    void flush() override {
        importer_.flush();
        update();
    }

    void add_mark(const std::string& name) override { importer_.add_mark(name); }

    void finish(std::string_view interruption) override {
        try {
            const memtrace::ImportResult result = importer_.finish(interruption);
            if (!result.complete) recording_.problem = result.caveats.front();
        } catch (const Error& cause) {
            if (importer_.trace() != nullptr) throw;
            recording_.problem = cause.what();
        }
        update();
    }

private:
    // The trace is first named after the platform. Only Windows clients name their executable, and they do so
    // later, so update() renames the file then.
    std::unique_ptr<store::Sink> open_sink(const memtrace::Client& client) {
        File file = folder_.create(client.platform, system_clock::to_time_t(start_));
        recording_.path = file.path();
        return std::make_unique<store::FileSink>(std::move(file));
    }

    void update() {
        ingest::Ingest* const trace = importer_.trace();
        if (trace == nullptr) return;
        recording_.events = trace->events();
        recording_.live_bytes = trace->live_bytes();
        recording_.peak_bytes = trace->peak_bytes();
        const std::string& executable = importer_.client().executable;
        if (!executable.empty() && !std::exchange(named_, true))
            recording_.path = folder_.rename(recording_.path, executable, system_clock::to_time_t(start_));
    }

    TraceFolder& folder_;
    Recording& recording_;
    system_clock::time_point start_ = system_clock::now();
    memtrace::StreamImporter importer_;
    bool named_ = false;
};

}  // namespace

std::unique_ptr<Receiver> receive_memtrace(TraceFolder& folder, Recording& recording,
                                           uint64_t max_memory_bytes) {
    return std::make_unique<MemTraceReceiver>(folder, recording, max_memory_bytes);
}

}  // namespace memreel::net
