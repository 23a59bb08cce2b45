#include <arpa/inet.h>
#include <poll.h>

#include <filesystem>

#include "net/listener.hpp"
#include "net/remote_sink.hpp"
#include "support/errors.hpp"
#include "support/memtrace_stream.hpp"
#include "support/trace_builder.hpp"

namespace memreel::net {
namespace {

using namespace test;
using namespace std::chrono_literals;
using memtrace::Code;
using testing::HasSubstr;

class Listening : public testing::Test {
protected:
    ~Listening() override {
        listener.stop();
        thread.join();
        std::filesystem::remove_all(folder);
    }

    static std::string new_folder() {
        std::string path = std::filesystem::temp_directory_path() / "memreel-test-XXXXXX";
        return ::mkdtemp(path.data());
    }

    Descriptor connect_and_send(std::string_view bytes) const {
        Descriptor socket = connect_to(address, kTimeout);
        EXPECT_EQ(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                  static_cast<ssize_t>(bytes.size()));
        return socket;
    }

    template <class Condition>
    Recording wait_until(uint64_t id, Condition holds) const {
        for (int round = 0; round < 12'000; ++round) {
            for (const Recording& recording : listener.recordings()) {
                if (recording.id == id && holds(recording)) return recording;
            }
            std::this_thread::sleep_for(5ms);
        }
        throw Error("gave up waiting for recording {}", id);
    }
    Recording ended(uint64_t id) const {
        return wait_until(id, [](const Recording& recording) { return !recording.running; });
    }

    std::string folder = new_folder();
    Listener listener{{.folder = folder, .port = 0}};
    std::string address = listener.address().text();
    std::thread thread{[this] { listener.run(); }};
};

TEST_F(Listening, ARecordingCanBeWatchedMarkedAndStopped) {
    const Descriptor client =
        connect_and_send(ClientStream().add(Code::kHeapAllocate, {0U, 16U, 500U}).bytes());
    EXPECT_EQ(wait_until(1, [](const Recording& recording) { return recording.events == 2; }).live_bytes,
              500U);
    EXPECT_TRUE(listener.add_mark(1, "here"));
    EXPECT_FALSE(listener.add_mark(2, "nowhere"));
    EXPECT_TRUE(listener.stop_recording(1));

    const store::Trace trace(ended(1).path);
    const std::vector<Note> marks = all_notes(trace, {NoteKind::kMark});
    ASSERT_EQ(marks.size(), 1U);
    EXPECT_EQ(std::pair(marks[0].text, marks[0].time), std::pair(std::string("here"), Ticks{3}));
    EXPECT_TRUE(trace.ending() && !trace.complete());
    EXPECT_FALSE(listener.stop_recording(1));
    EXPECT_EQ(wait_for(client, POLLIN, 0ms), 0) << "the client must not see the connection close";
}

TEST_F(Listening, ATraceArrivesByteForByte) {
    ScratchFile local;
    const auto write = [](std::unique_ptr<store::Sink> sink) {
        ingest::Ingest ingest(std::move(sink), {}, {.census_page_blocks = 1000});
        ingest::LiveHeap& heap = ingest.open_heap("malloc", HeapKind::kMalloc);
        const SiteId site = ingest.definitions().site({heap.id()});
        // Sizes that do not compress, so that a census is written in several pieces.
        for (uint64_t block = 1; block <= 300'000; ++block)
            ingest.allocate(heap, 16 * block, block * block * 0x9e3779b97f4a7c15 >> 32, site);
        ingest.end({.kind = EndKind::kExit});
        ingest.finish();
    };
    write(store::FileSink::create(local.path()));
    write(connect_sink(address, "/bin/app"));
    const Recording recording = ended(1);
    EXPECT_EQ(std::pair(recording.problem, recording.events), std::pair(std::string(), uint64_t{300'000}));
    EXPECT_TRUE(File(recording.path, O_RDONLY).read_at(0, 1 << 26) == local.read());
}

TEST_F(Listening, AClientCanOnlyAddSectionsToATrace) {
    const std::string noise(100, 'x');
    const std::vector<std::pair<std::string, std::function<void(store::Sink&, uint64_t)>>> offences = {
        {"outside the section", [&](store::Sink& sink, uint64_t) { sink.write_at(0, noise); }},
        {"outside the section",
         [&](store::Sink& sink, uint64_t) { sink.write_at(uint64_t{1} << 40, noise); }},
        {"outside the section", [&](store::Sink& sink, uint64_t end) { sink.truncate(end - 1); }},
        {"damaged header", [&](store::Sink& sink, uint64_t end) { sink.write_at(end, noise); }},
    };
    uint64_t id = 0;
    for (const auto& [message, offend] : offences) {
        auto owned = connect_sink(address, "app");
        store::Sink& sink = *owned;
        store::SectionFile file(std::move(owned));
        store::RawSectionWriter(file, store::SectionKind::kCaveat)
            .close(store::to_bytes(std::string_view("kept")));
        offend(sink, file.size());
        EXPECT_THAT([&] { sink.confirm(); }, fails_with(message));
        const std::string path = ended(++id).path;
        EXPECT_THAT(store::Trace(path).caveats(), testing::ElementsAre("kept"));
        EXPECT_EQ(std::filesystem::file_size(path), file.size());
    }
}

TEST_F(Listening, WhatIsNoTraceLeavesNoFile) {
    connect_sink(address, "app")->write_at(0, "#!/bin/sh\n");
    EXPECT_THAT(ended(1).problem, HasSubstr("no trace"));
    connect_and_send(store::bytes_of(Hello{.version = 2}));
    EXPECT_THAT(ended(2).problem, HasSubstr("protocol 2"));
    connect_and_send(store::bytes_of(Hello{.name_bytes = 256}));
    EXPECT_THAT(ended(3).problem, HasSubstr("limit"));
    const Descriptor open = connect_and_send(
        std::string(store::bytes_of(Hello{})).append(store::bytes_of(Message{.bytes = UINT32_MAX})));
    EXPECT_THAT(ended(4).problem, HasSubstr("limit"));
    EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(RemoteSink, GivesUpOnAListenerThatDoesNotAnswer) {
    const Descriptor server = listen_on("127.0.0.1", 0);
    EXPECT_THAT([&] { RemoteSink(SocketAddress::local_end_of(server).text(), "app", 20ms); },
                fails_with("has not answered"));
}

TEST(RemoteSink, DoesNotWaitAgainForAListenerThatIsSilent) {
    const Descriptor server = listen_on("127.0.0.1", 0);
    const auto shared_timeout = std::make_shared<SharedTimeout>(std::chrono::hours(1));
    const auto connect = [&] {
        RemoteSink(SocketAddress::local_end_of(server).text(), "app", shared_timeout);
    };
    shared_timeout->ran_out();
    EXPECT_THAT(connect, fails_with("has stopped answering"));
    EXPECT_LT(shared_timeout->timeout(), std::chrono::hours(1));
    shared_timeout->was_answered();
    EXPECT_TRUE(shared_timeout->allows_connection());
}

TEST(RemoteSink, GivesUpOnAListenerThatStopsReading) {
    const Descriptor server = listen_on("127.0.0.1", 0);
    Descriptor accepted;
    const std::jthread greeter([&] {
        wait_for(server, POLLIN, kTimeout);
        accepted = Descriptor(::accept(server.get(), nullptr, nullptr));
        wait_for(accepted, POLLIN, kTimeout);
        const Reply reply{Reply::Kind::kAccepted};
        ::send(accepted.get(), &reply, sizeof reply, 0);
    });
    RemoteSink sink(SocketAddress::local_end_of(server).text(), "app", 1s);
    EXPECT_THAT([&] { sink.write_at(0, std::string(64 << 20, 'x')); }, fails_with("has taken nothing"));
    EXPECT_THAT([&] { sink.truncate(0); }, fails_with("has taken nothing"));
}

TEST(SocketAddress, KnowsLoopbackFromOtherAddresses) {
    const auto is_loopback = [](const char* text) {
        SocketAddress address;
        auto& inet = *reinterpret_cast<sockaddr_in*>(address.data());
        inet.sin_family = AF_INET;
        inet_pton(AF_INET, text, &inet.sin_addr);
        return address.is_loopback();
    };
    EXPECT_TRUE(is_loopback("127.0.0.2"));
    EXPECT_FALSE(is_loopback("0.0.0.0"));
}

}  // namespace
}  // namespace memreel::net
