#include "collector/attach/recorder_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "collector/launch/preload.hpp"
#include "ring/errand.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::collector {
namespace {

Error lacks(const symbols::ElfFile& recorder, std::string_view name) {
    return Error("{} has no {}: install it and memreel from the same build", recorder.path(), name);
}

const symbols::ElfSection& required_section(const symbols::ElfFile& recorder, std::string_view name) {
    const symbols::ElfSection* section = recorder.section(name);
    if (section == nullptr) throw lacks(recorder, name);
    return *section;
}

uint64_t exported_address(const symbols::ElfFile& recorder, std::string_view name) {
    const symbols::ElfSection& table = required_section(recorder, ".dynsym");
    Elf_Data* entries = elf_getdata(table.handle, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(entries, index, &symbol) != nullptr; ++index) {
        const char* found = elf_strptr(recorder.elf(), table.header.sh_link, symbol.st_name);
        if (found != nullptr && found == name) return symbol.st_value;
    }
    throw lacks(recorder, name);
}

}  // namespace

RecorderFile::RecorderFile(const std::string& path)
    : memory(memfd_create(kRecorderName, MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    const File file(path, O_RDONLY);
    contents = file.read_at(0, file.size());
    // Sealed, as several processes may get it.
    if (!memory || write(memory.get(), contents.data(), contents.size()) != std::ssize(contents) ||
        fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) != 0) {
        throw errno_error("cannot copy the recorder to memory");
    }
    const std::unique_ptr<symbols::ElfFile> elf = symbols::ElfFile::open(path);
    if (elf == nullptr) throw Error("the recorder is missing: there is no {}", path);
    const auto offset_in = [&](std::string_view section, std::string_view symbol) {
        return exported_address(*elf, symbol) - required_section(*elf, section).header.sh_addr;
    };
    const auto code_of = [&](std::string_view section, std::string_view entry) {
        const GElf_Shdr& header = required_section(*elf, section).header;
        return Code{contents.substr(header.sh_offset, header.sh_size), offset_in(section, entry),
                    header.sh_addr};
    };
    errand = code_of(ring::kErrandSection, ring::kErrandSymbol);
    finisher = code_of(ring::kFinisherSection, ring::kFinisherSymbol);
    do_task = exported_address(*elf, ring::kTaskSymbol);
    attach_state = exported_address(*elf, ring::kAttachStateSymbol);
}

}  // namespace memreel::collector
