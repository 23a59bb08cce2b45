#pragma once

#include <functional>
#include <optional>

#include "memtrace/replay.hpp"
#include "memtrace/stream/stream_decoder.hpp"

namespace memreel::memtrace {

// Makes a trace of a MemTrace client's stream, which may arrive in pieces of any size.
// A fault in the stream ends the trace and keeps what came before. Only a failing sink throws.
class StreamImporter {
public:
    struct Options {
        // This is called when the stream's first event is whole, so that a connection that sends nonsense
        // leaves no file.
        std::function<std::unique_ptr<store::Sink>(const Client&)> open_sink;
        std::string client_address;
        uint64_t start_unix_microseconds = 0;
        uint64_t max_memory_bytes = UINT64_MAX;
    };

    explicit StreamImporter(Options options) : options_(std::move(options)) {}

    void feed(std::string_view bytes);
    // Lets readers of the trace see every whole event so far.
    void flush();
    // Adds a mark at the time of the latest event. Returns false if the stream has not begun or has ended.
    bool add_mark(std::string name);
    // Ends the trace. If the stream itself has not ended, `interruption` says why the recording does. Throws
    // if the stream never began.
    ImportResult finish(std::string_view interruption = {});

    // Whether further bytes would be ignored.
    bool ended() const { return saw_end_ || !fault_.empty(); }
    const std::string& fault() const { return fault_; }
    const Client& client() const { return client_; }
    // Null until the stream has begun.
    ingest::Ingest* trace() { return replay_ ? &replay_->ingest() : nullptr; }

private:
    void decode(std::string_view& bytes);
    void decode_pending();
    void apply(const StreamEvent& event);
    void apply_stream_event(const StreamEvent& event);
    void begin(const StreamEvent& event);
    Process process() const;
    void enforce_memory_limit();

    Options options_;
    Client client_;
    StreamDecoder decoder_;
    std::optional<Replay> replay_;
    std::vector<StringId> strings_;
    std::vector<StackId> stacks_;

    std::string pending_;      // bytes that are not yet a whole event
    size_t next_attempt_ = 0;  // the size of pending_ at which to try decoding it again
    uint64_t received_ = 0;
    uint64_t decoded_ = 0;
    uint64_t next_memory_check_ = 0;
    bool saw_end_ = false;
    std::string fault_;
};

}  // namespace memreel::memtrace
