#include "symbols/pe/pe_file.hpp"

#include <fcntl.h>

#include <cstring>

#include "base/error.hpp"
#include "base/file.hpp"

namespace memreel::symbols {
namespace {

constexpr size_t kGuidBytes = 16;

template <class T = uint32_t>
T number_at(const File& file, uint64_t offset) {
    const std::string bytes = file.read_at(offset, sizeof(T));
    if (bytes.size() != sizeof(T)) throw Error("{} is cut short", file.path());
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

// Converts an address in the loaded image to an offset in the file, or 0 if no section has it. `header` is
// the offset of the signature `PE`.
uint64_t file_offset_of(const File& file, uint64_t header, uint32_t address) {
    constexpr uint64_t kSectionBytes = 40;
    uint64_t section = header + 24 + number_at<uint16_t>(file, header + 20);
    for (uint16_t left = number_at<uint16_t>(file, header + 6); left > 0; --left, section += kSectionBytes) {
        const uint32_t distance = address - number_at(file, section + 12);
        if (distance < number_at(file, section + 16))
            return uint64_t{number_at(file, section + 20)} + distance;
    }
    return 0;
}

}  // namespace

std::string PeIdentity::symbol_store_key() const {
    // The first three fields of a GUID are little-endian numbers.
    constexpr int kOrder[kGuidBytes] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    std::string key;
    for (const int index : kOrder) key += fmt::format("{:02X}", static_cast<uint8_t>(pdb_guid.at(index)));
    return key + fmt::format("{:X}", pdb_age);
}

PeIdentity read_pe_identity(const std::string& path) {
    const File file(path, O_RDONLY);
    const uint64_t header = file.read_at(0, 2) == "MZ" ? number_at(file, 0x3c) : 0;
    if (header == 0 || file.read_at(header, 4) != std::string_view("PE\0\0", 4))
        throw Error("{} is no Windows executable or DLL", path);
    const uint64_t optional_header = header + 24;
    PeIdentity identity{.image_size = number_at(file, optional_header + 56)};

    constexpr uint16_t kMagic64Bit = 0x20b;
    constexpr uint64_t kDebugDirectory = 6;
    const uint64_t directories =
        optional_header + (number_at<uint16_t>(file, optional_header) == kMagic64Bit ? 112 : 96);
    if (number_at(file, directories - 4) <= kDebugDirectory) return identity;
    const uint64_t directory = directories + 8 * kDebugDirectory;
    const uint64_t begin = file_offset_of(file, header, number_at(file, directory));
    const uint64_t end = begin == 0 ? 0 : begin + std::min(number_at(file, directory + 4), 4096U);

    constexpr uint64_t kEntryBytes = 28;
    constexpr uint32_t kCodeView = 2;
    for (uint64_t entry = begin; entry + kEntryBytes <= end; entry += kEntryBytes) {
        const uint64_t data = number_at(file, entry + 24);
        if (number_at(file, entry + 12) != kCodeView || file.read_at(data, 4) != "RSDS") continue;
        identity.pdb_guid = file.read_at(data + 4, kGuidBytes);
        identity.pdb_age = number_at(file, data + 4 + kGuidBytes);
        const std::string text = file.read_at(data + 8 + kGuidBytes, 4096);
        identity.pdb_path = text.substr(0, text.find('\0'));
    }
    return identity;
}

// A PDB is a small file system. Its directory has each stream's size and then each stream's blocks, and
// the GUID is near the start of stream 1.
std::string read_pdb_guid(const std::string& path) {
    const File file(path, O_RDONLY);
    constexpr std::string_view kMagic = "Microsoft C/C++ MSF 7.00";
    const uint64_t block = file.read_at(0, kMagic.size()) == kMagic ? number_at(file, 32) : 0;
    if (block == 0) throw Error("{} is no PDB file", path);
    const uint64_t directory_blocks = number_at(file, 52) * block;
    const auto directory_word = [&](uint64_t index) -> uint64_t {
        const uint64_t offset = 4 * index;
        return number_at(file,
                         number_at(file, directory_blocks + offset / block * 4) * block + offset % block);
    };
    const uint64_t first_size = directory_word(1) == UINT32_MAX ? 0 : directory_word(1);
    const uint64_t stream = directory_word(1 + directory_word(0) + (first_size + block - 1) / block) * block;
    return file.read_at(stream + 12, kGuidBytes);
}

}  // namespace memreel::symbols
