#include "recorder/python/code_objects.hpp"

#include "recorder/session/session.hpp"

namespace memreel::recorder::python {
namespace {

using Deallocator = void(void* object);

constinit Deallocator* deallocate_code = nullptr;

// The death is counted first, as the deallocator may run Python code after it has freed the object.
void on_code_death(void* code) {
    on_entering_hook();
    code_deaths.by_slot[slot_of_code(reinterpret_cast<uint64_t>(code))].fetch_add(1,
                                                                                  std::memory_order_relaxed);
    code_deaths.total.fetch_add(1, std::memory_order_relaxed);
    deallocate_code(code);
}

}  // namespace

constinit CodeDeaths code_deaths{};

void watch_code_objects(uint64_t code_type) {
    std::atomic_ref slot(*reinterpret_cast<Deallocator**>(code_type + kTypeDeallocator));
    if (slot == on_code_death) return;
    deallocate_code = slot;
    before_installing_hook();
    slot = on_code_death;
}

void forget_code_objects() {
    for (std::atomic<uint32_t>& deaths : code_deaths.by_slot) ++deaths;
    ++code_deaths.total;
}

Text text_of(const Layout& layout, uint64_t string) {
    constexpr uint32_t kIsCompact = 1 << 5;
    constexpr uint32_t kIsAscii = 1 << 6;
    const auto state = load<uint32_t>(string + kTextState);
    const Word character_size = state >> 2 & 7;
    // An instance of a subclass has its characters elsewhere.
    const uint64_t characters = (state & kIsCompact) == 0 ? load(string + layout.text.compact_size)
                                : (state & kIsAscii) != 0 ? string + layout.text.ascii_size
                                                          : string + layout.text.compact_size;
    if (characters == 0 || character_size == 0) return {"", 1};
    const size_t size = std::min(load(string + kObjectLength) * character_size, ring::kMaxTextBytes);
    return {{reinterpret_cast<const char*>(characters), size}, character_size};
}

// The description is published before it is listed, so that no thread can send a stack ahead of it. Two
// threads may then both send it, which does no harm.
void describe_code(const Layout& layout, uint64_t code, RingWriter& ring) {
    std::atomic<uint64_t>& described = session.python.described[slot_of_code(code)];
    const uint64_t key = code + generation_of(code) * 0x9e3779b97f4a7c15;
    if (described == key) return;

    const uint64_t table = load(code + layout.code.lines);
    std::string_view lines(reinterpret_cast<const char*>(table + kBytesData), load(table + kObjectLength));
    for (; !lines.empty(); lines.remove_prefix(std::min(lines.size(), ring::kMaxTextBytes)))
        ring.write_with_text(Kind::kPythonEvent, 0, {static_cast<Word>(ring::PythonEvent::kLines)}, {lines});
    const Text name = text_of(layout, load(code + layout.code.name));
    const Text file = text_of(layout, load(code + layout.code.file));
    ring.write_with_text(
        Kind::kPythonEvent, 0,
        {static_cast<Word>(ring::PythonEvent::kCode), code, load<uint32_t>(code + layout.code.first_line),
         static_cast<Word>(layout.lines), name.character_size, file.character_size},
        {name.bytes, file.bytes});
    described = key;
}

}  // namespace memreel::recorder::python
