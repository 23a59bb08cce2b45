#include "symbols/elf/mini_debug_info.hpp"

#include <lzma.h>

#include "base/error.hpp"

namespace memreel::symbols {

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& binary) {
    constexpr size_t kMaxBytes = size_t{1} << 30;
    const ElfSection* section = binary.section(".gnu_debugdata");
    if (section == nullptr) return nullptr;
    const std::string_view packed = bytes_of(elf_getdata(section->handle, nullptr));
    const std::string name = fmt::format("section .gnu_debugdata of {}", binary.path());
    // Symbol tables shrink to about a tenth.
    for (size_t room = 16 * packed.size() + 4096; room <= kMaxBytes; room *= 4) {
        const auto bytes = std::make_unique_for_overwrite<char[]>(room);
        uint64_t memory_limit = kMaxBytes;
        size_t read = 0;
        size_t size = 0;
        const lzma_ret result = lzma_stream_buffer_decode(
            &memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &read, packed.size(),
            reinterpret_cast<uint8_t*>(bytes.get()), &size, room);
        if (result == LZMA_OK) return std::make_unique<ElfFile>(name, memory_file({bytes.get(), size}));
        if (result != LZMA_BUF_ERROR) break;
    }
    throw Error("{} is damaged", name);
}

}  // namespace memreel::symbols
