#include "memtrace/stream/stream_importer.hpp"

#include <absl/strings/match.h>

#include "base/error.hpp"

namespace memreel::memtrace {
namespace {

// Each attempt to decode an unfinished event starts from its first byte. So one that is longer than this is
// tried again only when it has grown by a quarter, or a client that sent it byte by byte would cost quadratic
// time.
constexpr size_t kLongEventBytes = 4096;
constexpr uint64_t kBytesPerMemoryCheck = 256 << 10;

}  // namespace

void StreamImporter::feed(std::string_view bytes) {
    received_ += bytes.size();
    if (ended()) return;
    if (pending_.empty()) {
        decode(bytes);
        pending_ = bytes;
    } else {
        pending_ += bytes;
        if (pending_.size() >= next_attempt_) decode_pending();
    }
}

void StreamImporter::decode_pending() {
    std::string_view bytes = pending_;
    decode(bytes);
    pending_.erase(0, pending_.size() - bytes.size());
}

void StreamImporter::decode(std::string_view& bytes) {
    while (!ended()) {
        const size_t before = bytes.size();
        const StreamEvent* event = nullptr;
        try {
            event = decoder_.next(bytes);
        } catch (const Error& fault) {
            fault_ = fault.what();
        }
        if (event == nullptr) break;
        decoded_ += before - bytes.size();
        apply(*event);
        if (decoded_ >= next_memory_check_) [[unlikely]] {
            enforce_memory_limit();
        }
    }
    next_attempt_ = bytes.size() < kLongEventBytes ? 0 : bytes.size() + bytes.size() / 4;
}

void StreamImporter::enforce_memory_limit() {
    if (options_.max_memory_bytes == UINT64_MAX) {
        next_memory_check_ = UINT64_MAX;
        return;
    }
    next_memory_check_ = decoded_ + kBytesPerMemoryCheck;
    const uint64_t tables = strings_.capacity() * sizeof(StringId) + stacks_.capacity() * sizeof(StackId);
    if (replay_->memory_bytes() + tables > options_.max_memory_bytes) {
        fault_ = fmt::format("it needs more than the {} bytes of memory that --max-memory gives a client",
                             options_.max_memory_bytes);
    }
}

void StreamImporter::apply(const StreamEvent& event) {
    if (!replay_) [[unlikely]] {
        begin(event);
    }
    for (const std::string_view text : event.new_strings)
        strings_.push_back(replay_->ingest().definitions().string(text));
    if (event.defines_stack) stacks_.push_back(replay_->stack(event.frames));
    if (event.code < Code::kMark) [[unlikely]] {
        return apply_stream_event(event);
    }
    replay_->apply(event, {stacks_[event.stack],
                           event.scope_kind == kNoScope ? StringId::kEmpty : strings_[event.scope_text],
                           has_name(event.code) ? strings_[event.name] : StringId::kEmpty});
}

void StreamImporter::begin(const StreamEvent& event) {
    const auto& [platform, pointer_size, ticks_per_second, anchor] = event.begin;
    client_ = {std::string(event.new_strings[platform]), pointer_size, ticks_per_second, anchor,
               options_.client_address};
    replay_.emplace(options_.open_sink(client_), process());
}

Process StreamImporter::process() const {
    Process process = client_.to_process();
    process.start_unix_microseconds = options_.start_unix_microseconds;
    return process;
}

void StreamImporter::apply_stream_event(const StreamEvent& event) {
    ingest::Ingest& ingest = replay_->ingest();
    ingest.at(event.ticks, ThreadId::kUnknown);
    saw_end_ = event.code == Code::kEndStream;
    if (event.code != Code::kModuleDump) return;

    std::vector<LoadedModule> modules;
    std::string executable = client_.executable;
    size_t path_bytes = 0;
    for (const auto& [path, base, size] : event.modules) {
        const std::string& text = ingest.definitions().catalog()[strings_[path]];
        // A path is only an index in the stream, so a short event could otherwise make many copies of a long
        // path.
        if ((path_bytes += text.size()) > kMaxEventBytes) {
            fault_ = fmt::format("the paths in a list of modules pass the limit of {} bytes", kMaxEventBytes);
            return;
        }
        modules.push_back({text, base, size});
        if (absl::EndsWithIgnoreCase(text, ".exe")) executable = text;
    }
    replay_->set_modules(modules, stacks_[event.stack]);
    if (std::exchange(client_.executable, executable) != executable) ingest.write_process(process());
}

void StreamImporter::flush() {
    if (next_attempt_ != 0) decode_pending();
    if (replay_) replay_->ingest().flush();
}

bool StreamImporter::add_mark(std::string name) {
    if (!replay_ || ended()) return false;
    replay_->mark(std::move(name));
    return true;
}

ImportResult StreamImporter::finish(std::string_view interruption) {
    decode_pending();
    if (!replay_) {
        if (!fault_.empty()) throw Error("{}", fault_);
        throw Error("{}", received_ == 0 ? "it has no bytes" : "it ends inside its first event");
    }
    const uint64_t unread = received_ - decoded_;
    EndKind kind = EndKind::kStopped;
    if (saw_end_) {
        kind = EndKind::kUnknown;
        if (unread != 0)
            replay_->caveat(fmt::format("{} bytes after the end of the stream were ignored", unread));
    } else if (!fault_.empty()) {
        replay_->caveat(fmt::format("the stream was read only up to byte {}: {}", decoded_, fault_));
    } else if (!interruption.empty()) {
        replay_->caveat(fmt::format("the recording ended before the client did: {}", interruption));
    } else if (unread != 0) {
        replay_->caveat(
            fmt::format("the stream ends inside the event at byte {}, which is left out", decoded_));
    } else {
        kind = EndKind::kUnknown;
        replay_->caveat("the client did not call MemTrace::Shutdown, so what it had not yet sent is missing");
    }
    return replay_->finish(kind, 0);
}

}  // namespace memreel::memtrace
