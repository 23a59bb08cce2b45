#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "memtrace/stream/protocol.hpp"

namespace memreel::test {

// What a MemTrace client sends. Each event comes one tick after the last.
class ClientStream {
public:
    using Field = std::variant<uint64_t, std::string>;

    ClientStream() {
        add(memtrace::Code::kBeginStream, {memtrace::kStreamMagic, "Linux", 8U, 1'000'000U, 0U});
        add(memtrace::Code::kHeapCreate, {0U, "CRT Heap"});
    }

    ClientStream& add(memtrace::Code code, const std::vector<Field>& fields = {},
                      const std::vector<uint64_t>& stack = {}, const std::string& asset = {}) {
        put(index_of(code));
        put(asset.empty() ? memtrace::kNoScope : memtrace::kAssetScope);
        if (!asset.empty()) put(asset);
        put(++ticks_);
        if (refer(stacks_, stack)) {
            for (const uint64_t frame : stack) put(frame);
        }
        for (const Field& field : fields) std::visit([&](const auto& value) { put(value); }, field);
        return *this;
    }

    const std::string& bytes() const { return bytes_; }

private:
    void put(uint64_t number) {
        for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number & 0x7f);
        bytes_ += static_cast<char>(number | 0x80);
    }
    void put(const std::string& text) {
        if (refer(strings_, text)) bytes_ += text;
    }
    // True if the entry is new, and its contents must follow.
    template <class Entry>
    bool refer(std::map<Entry, uint64_t>& table, const Entry& entry) {
        const auto [found, added] = table.try_emplace(entry, table.size());
        put(found->second);
        if (added) put(entry.size());
        return added;
    }

    std::string bytes_;
    uint64_t ticks_ = 0;
    std::map<std::string, uint64_t> strings_;
    std::map<std::vector<uint64_t>, uint64_t> stacks_;
};

}  // namespace memreel::test
