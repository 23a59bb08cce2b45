#include "collector/code/executables.hpp"

#include <sys/stat.h>

#include <string_view>

#include "base/error.hpp"
#include "collector/proc.hpp"
#include "symbols/elf/elf_file.hpp"

namespace memreel::collector {
namespace {

bool defines_malloc(const symbols::ElfFile& file) {
    const symbols::ElfSection* table = file.section(".symtab");
    if (table == nullptr) return false;
    Elf_Data* entries = elf_getdata(table->handle, nullptr);
    bool has_malloc = false;
    bool has_free = false;
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(entries, index, &symbol) != nullptr; ++index) {
        if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
        const char* name = elf_strptr(file.elf(), table->header.sh_link, symbol.st_name);
        if (name == nullptr) continue;
        has_malloc = has_malloc || name == std::string_view("malloc");
        has_free = has_free || name == std::string_view("free");
    }
    return has_malloc && has_free;
}

}  // namespace

Executables::Identity Executables::identity_of(const Descriptor& file) {
    struct stat status {};
    fstat(file.get(), &status);
    return {status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::shared_ptr<const Descriptor> Executables::open(uint32_t pid) {
    Descriptor file = open_proc(pid, "exe");
    if (!file) return nullptr;
    const std::lock_guard lock(mutex_);
    std::weak_ptr<const Descriptor>& known = open_[identity_of(file)];
    std::shared_ptr<const Descriptor> shared = known.lock();
    if (shared == nullptr) known = shared = std::make_shared<const Descriptor>(std::move(file));
    return shared;
}

bool Executables::has_own_malloc(const Descriptor& file) {
    const Identity identity = identity_of(file);
    std::unique_lock lock(mutex_);
    if (const auto known = has_own_malloc_.find(identity); known != has_own_malloc_.end())
        return known->second;
    // A large table takes milliseconds, for which the next process should not wait.
    lock.unlock();
    bool found = false;
    try {
        found = defines_malloc(symbols::ElfFile("the executable", duplicate(file)));
    } catch (const Error&) {
        // The symbolizer meets the same damage, and reports it.
    }
    lock.lock();
    return has_own_malloc_[identity] = found;
}

}  // namespace memreel::collector
