// Writes a MemTrace client's stream to standard output.
// Usage: memtrace_stream replay FILE.mtrace    the events of a V4 file, so that they are a real program's
//        memtrace_stream distinct EVENTS       each allocation at a new address and from a new frame address
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>

namespace {

constexpr uint64_t kTicksPerSecond = 1'000'000;

void put(uint64_t number) {
    for (; number >= 0x80; number >>= 7) putchar_unlocked(static_cast<int>(number & 0x7f));
    putchar_unlocked(static_cast<int>(number | 0x80));
}

void put(std::initializer_list<uint64_t> numbers) {
    for (const uint64_t number : numbers) put(number);
}

void define_string(std::string_view text) {
    static uint64_t defined = 0;
    put({defined++, text.size()});
    std::fwrite(text.data(), 1, text.size(), stdout);
}

// With stack 0, which is empty.
void begin_stream() {
    put({1, 0, 0, 0, 0, 0xbfaf0003});
    define_string("Linux");
    put({8, kTicksPerSecond, 0});
}

void distinct(uint64_t events) {
    put({18, 0, 0, 0, 0});
    define_string("Main");
    for (uint64_t event = 1; event <= events; ++event) {
        put({22, 0, event, event, 3, 0x500000 + 5 * event, 0x401000 + event % 100, 0x400000});
        put({0, 48 * event, 32});
    }
}

class Replay {
public:
    explicit Replay(const char* path) : file_(std::filesystem::file_size(path), '\0') {
        std::ifstream(path, std::ios::binary).read(file_.data(), static_cast<std::streamsize>(file_.size()));
    }

    // Scopes are left out: the workloads have none.
    void run() {
        // The fields of each code from 10 on: 4 or 8 bytes, a name, or an origin, which streams lack.
        constexpr std::string_view kBodies[] = {"88n", "8o", "88",  "88",  "",    "",      "",   "",
                                                "8n",  "8o", "888", "888", "488", "4888o", "48o"};
        for (uint64_t at = 16; at < read<uint64_t>(0);) {
            const auto code = read<uint32_t>(at);
            put({code, 0, static_cast<uint64_t>(read<double>(at + 8) * kTicksPerSecond)});
            put_stack(read<uint32_t>(at + 24));
            at += 28;
            for (const char field : kBodies[code - 10]) {
                if (field == '8') put(read<uint64_t>(at));
                if (field == '4') put(read<uint32_t>(at));
                if (field == 'n') define_string(entry(read<uint64_t>(0), read<uint32_t>(at), 1));
                at += field == '4' || field == 'n' ? 4 : 8;
            }
        }
    }

private:
    template <class T>
    T read(uint64_t at) const {
        T value;
        std::memcpy(&value, &file_[at], sizeof value);
        return value;
    }

    std::string_view entry(uint64_t table, uint64_t index, uint64_t unit) const {
        return {&file_[table + read<uint32_t>(table + 8 * index)],
                unit * read<uint32_t>(table + 8 * index + 4)};
    }

    void put_stack(uint32_t index) {
        const auto [found, added] = stacks_.try_emplace(index, stacks_.size() + 1);
        put(found->second);
        if (!added) return;
        const std::string_view frames = entry(read<uint64_t>(8), index, 8);
        put(frames.size() / 8);
        for (size_t at = 0; at < frames.size(); at += 8) put(read<uint64_t>(&frames[at] - file_.data()));
    }

    std::string file_;
    std::unordered_map<uint32_t, uint64_t> stacks_;
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return std::fputs("usage: memtrace_stream replay FILE | distinct EVENTS\n", stderr), 2;
    begin_stream();
    if (std::string_view(argv[1]) == "replay") {
        Replay(argv[2]).run();
    } else {
        distinct(std::strtoull(argv[2], nullptr, 10));
    }
    put({2, 0, 0, 0});
}
