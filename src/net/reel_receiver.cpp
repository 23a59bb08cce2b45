#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "net/arriving_trace.hpp"
#include "net/receiver.hpp"
#include "net/reel_protocol.hpp"

namespace memreel::net {
namespace {

// This never blocks. Replies are few and short, so one is dropped only if the client does not read them at
// all.
void reply(const Descriptor& socket, Reply::Kind kind, std::string_view text) {
    text = text.substr(0, Reply::kMaxTextBytes);
    const std::string bytes =
        std::string(store::bytes_of(Reply{kind, static_cast<uint32_t>(text.size())})).append(text);
    ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

class ReelReceiver final : public Receiver {
public:
    ReelReceiver(TraceFolder& folder, Recording& recording, const Descriptor& socket)
        : folder_(folder), recording_(recording), socket_(socket) {}

    bool feed(std::string_view bytes) override {
        pending_ += bytes;
        std::string_view rest = pending_;
        try {
            while (trace_ ? take_message(rest) : take_hello(rest)) {
            }
        } catch (const Error& cause) {
            fault_ = cause.what();
        }
        pending_.erase(0, pending_.size() - rest.size());
        return fault_.empty();
    }

    void add_mark(const std::string& name) override { reply(socket_, Reply::Kind::kMark, name); }
    void ask_for_snapshot() override { reply(socket_, Reply::Kind::kSnapshot, {}); }
    void ask_to_stop() override { reply(socket_, Reply::Kind::kStop, {}); }

    void finish(std::string_view interruption) override {
        if (trace_ && trace_->finished()) return;
        recording_.problem = !fault_.empty()         ? fault_
                             : !interruption.empty() ? interruption
                                                     : "the connection ended before the trace did";
        refuse_reel(socket_, recording_.problem);
        if (!trace_) return;
        trace_->drop_unfinished_section();
        if (trace_->empty()) ::unlink(std::exchange(recording_.path, {}).c_str());
    }

private:
    bool take_hello(std::string_view& bytes) {
        const std::string_view magic(Hello::kMagic.data(), Hello::kMagic.size());
        if (!magic.starts_with(bytes.substr(0, magic.size())))
            throw Error("it is neither a MemTrace client nor `memreel record --connect`");
        const std::optional<Hello> hello = store::header_from<Hello>(bytes);
        if (!hello) return false;
        if (hello->version != Hello::kVersion) {
            throw Error("the client has protocol {} and the listener {}: use the same memreel at both ends",
                        hello->version, Hello::kVersion);
        }
        if (hello->name_bytes > Hello::kMaxNameBytes)
            throw Error("the executable's name passes the limit of {} bytes", Hello::kMaxNameBytes);
        if (bytes.size() < sizeof(Hello) + hello->name_bytes) return false;

        File file = folder_.create(bytes.substr(sizeof(Hello), hello->name_bytes), std::time(nullptr));
        recording_.path = file.path();
        trace_.emplace(std::move(file), recording_);
        bytes.remove_prefix(sizeof(Hello) + hello->name_bytes);
        reply(socket_, Reply::Kind::kAccepted, std::filesystem::path(recording_.path).filename().string());
        return true;
    }

    bool take_message(std::string_view& bytes) {
        const std::optional<Message> message = store::header_from<Message>(bytes);
        if (!message) return false;
        if (message->bytes > Message::kMaxBytes)
            throw Error("a message passes the limit of {} bytes", Message::kMaxBytes);
        if (bytes.size() < sizeof(Message) + message->bytes) return false;
        switch (message->kind) {
            case Message::Kind::kWrite:
                trace_->write_at(message->offset, bytes.substr(sizeof(Message), message->bytes));
                break;
            case Message::Kind::kTruncate: trace_->truncate(message->offset); break;
            case Message::Kind::kSync:
                recording_.takes_requests |= message->offset == Message::kTakesRequests;
                reply(socket_, Reply::Kind::kAccepted, {});
                break;
            default: throw Error("{} is no kind of message", static_cast<uint32_t>(message->kind));
        }
        bytes.remove_prefix(sizeof(Message) + message->bytes);
        return true;
    }

    TraceFolder& folder_;
    Recording& recording_;
    const Descriptor& socket_;
    std::string pending_;
    std::optional<ArrivingTrace> trace_;
    std::string fault_;
};

}  // namespace

std::unique_ptr<Receiver> receive_reel(TraceFolder& folder, Recording& recording, const Descriptor& socket) {
    return std::make_unique<ReelReceiver>(folder, recording, socket);
}

void refuse_reel(const Descriptor& socket, std::string_view why) {
    reply(socket, Reply::Kind::kRefused, why);
}

}  // namespace memreel::net
