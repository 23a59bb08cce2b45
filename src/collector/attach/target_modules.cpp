#include "collector/attach/target_modules.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "collector/machine.hpp"
#include "collector/snapshot/mapped_modules.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {
namespace {

constexpr size_t kMaxWalkedFrames = 512;
// They have the ELF header, the program headers and, with any usual linker, the build id.
constexpr size_t kIdentifyingBytes = 1024;

int find_no_debug_info(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                       char**) {
    return -1;
}

// libdw's own reading of the map takes every mapped file for a module. But a program may map libc just to
// read its symbols, and a thread that is sent to run that copy would crash.
void report_loaded_modules(Dwfl* session, uint32_t pid) {
    const ProcessMemory memory(pid, ProcessMemory::Pages::kUnlisted);
    const auto report = [&](const std::string& name, Range range) {
        dwfl_report_module(session, name.c_str(), range.begin, own_pages_around(range).end);
    };
    for (const MappedModule& module : find_mapped_modules(memory, "")) report(module.path, module.extent);
    for (const ScannedMapping& mapping : memory.mappings()) {
        if (mapping.name == "[vdso]") report(fmt::format("[vdso: {}]", pid), mapping.range);
    }
}

}  // namespace

TargetModules::TargetModules(uint32_t pid, const TargetMemory& memory)
    : pid_(pid), memory_(memory), session_(nullptr, dwfl_end) {
    static const Dwfl_Callbacks kCallbacks{.find_elf = find_elf, .find_debuginfo = find_no_debug_info};
    session_.reset(dwfl_begin(&kCallbacks));
    if (session_ == nullptr) throw Error("its memory map cannot be read");
    report_loaded_modules(session_.get(), pid);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    const auto add = [](Dwfl_Module* handle, void** owner, const char* name, Dwarf_Addr start,
                        void* self) -> int {
        Dwarf_Addr end = 0;
        dwfl_module_info(handle, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
        static_cast<TargetModules*>(*owner = self)->modules_.push_back({handle, name, {start, end}});
        return DWARF_CB_OK;
    };
    dwfl_getmodules(session_.get(), add, this, 0);
    for (const Module& module : modules_) {
        if (module.path.starts_with("[vdso")) vdso_ = module.range;
    }

    static const Dwfl_Thread_Callbacks kThread{
        .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
        .get_thread =
            [](Dwfl*, pid_t, void* self, void** thread) {
                *thread = self;
                return true;
            },
        .memory_read =
            [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
                return static_cast<TargetModules*>(self)->read_word(address, *word);
            },
        .set_initial_registers =
            [](Dwfl_Thread* thread, void* self) {
                const WalkStart& start = static_cast<TargetModules*>(self)->start_;
                dwfl_thread_state_register_pc(thread, start.pc);
                return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(start.registers.size()),
                                                   start.registers.data());
            }};
    can_walk_ = dwfl_attach_state(session_.get(), nullptr, static_cast<pid_t>(pid), &kThread, this);
}

int TargetModules::find_elf(Dwfl_Module* module, void** self, const char* path, Dwarf_Addr start, char** name,
                            Elf** elf) {
    const TargetModules& modules = *static_cast<TargetModules*>(*self);
    // To read the mapping of a device may have effects.
    if (std::string_view(path).starts_with("/dev/")) return -1;
    const std::string mapped = modules.memory_.read_bytes(start, kIdentifyingBytes);
    if (!mapped.starts_with(ELFMAG)) return -1;
    // The map has the path as the process sees it in a container, and as memreel does after a chroot.
    for (const std::string& place : {fmt::format("/proc/{}/root{}", modules.pid_, path), std::string(path),
                                     fmt::format("/proc/{}/exe", modules.pid_)}) {
        const int file = open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (file < 0) continue;
        std::string stored(mapped.size(), '\0');
        if (pread(file, stored.data(), stored.size(), 0) == std::ssize(stored) && stored == mapped)
            return file;
        close(file);
    }
    // Under this name libdw copies any module from memory.
    const std::string in_memory = fmt::format("[vdso: {}]", modules.pid_);
    return dwfl_linux_proc_find_elf(module, self, in_memory.c_str(), start, name, elf);
}

TargetModules::Functions TargetModules::functions_of(const Module& module, std::string_view only) const {
    Functions functions;
    const int count = dwfl_module_getsymtab(module.handle);
    for (int index = std::max(dwfl_module_getsymtab_first_global(module.handle), 0); index < count; ++index) {
        GElf_Sym symbol{};
        GElf_Addr address = 0;
        const char* found =
            dwfl_module_getsym_info(module.handle, index, &symbol, &address, nullptr, nullptr, nullptr);
        if (found == nullptr || symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
            GELF_ST_BIND(symbol.st_info) == STB_LOCAL) {
            continue;
        }
        const std::string_view name(found, std::strcspn(found, "@"));
        if (only.empty() || name == only) functions.emplace(name, Range::sized(address, symbol.st_size));
    }
    return functions;
}

bool TargetModules::has_constant_text(const Module& module, std::string_view text) const {
    GElf_Addr bias = 0;
    Elf* elf = dwfl_module_getelf(module.handle, &bias);
    size_t names = 0;
    if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return false;
    GElf_Shdr header{};
    for (Elf_Scn* section = nullptr; gelf_getshdr(section = elf_nextscn(elf, section), &header) != nullptr;) {
        const char* name = elf_strptr(elf, names, header.sh_name);
        if (name == nullptr || std::string_view(name) != ".rodata") continue;
        const Elf_Data* data = elf_rawdata(section, nullptr);
        return data != nullptr && data->d_buf != nullptr &&
               memmem(data->d_buf, data->d_size, text.data(), text.size()) != nullptr;
    }
    return false;
}

Range TargetModules::spare_code_of(const Module& module) const {
    GElf_Addr bias = 0;
    Elf* elf = dwfl_module_getelf(module.handle, &bias);
    Range spare;
    GElf_Phdr segment{};
    for (int index = 0; elf != nullptr && gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
        if (segment.p_type != PT_LOAD) continue;
        const Range range = Range::sized(bias + segment.p_vaddr, segment.p_memsz);
        if (range.begin < spare.end) spare = {};
        if ((segment.p_flags & PF_X) != 0) spare = {range.end, ring::round_up_to_page(range.end)};
    }
    return spare.end <= module.range.end ? spare : Range{};
}

void TargetModules::prepare_walks() const {
    Dwarf_Addr bias = 0;
    for (const Module& module : modules_) dwfl_module_eh_cfi(module.handle, &bias);
}

bool TargetModules::read_word(uint64_t address, uint64_t& word) {
    if (address < page_address_ || address - page_address_ + sizeof word > page_.size())
        page_ = memory_.read_bytes(page_address_ = address & -uint64_t{256}, ring::kMinPageBytes);
    if (address - page_address_ + sizeof word > page_.size()) return false;
    std::memcpy(&word, &page_[address - page_address_], sizeof word);
    // libdw knows nothing of signatures, and no word that a walk needs has other use for those bits.
    word &= ~start_.signature_bits;
    return true;
}

// False ends this part of the walk.
bool TargetModules::add_frame(Dwfl_Frame* state) {
    Frame frame;
    if (!dwfl_frame_pc(state, &frame.pc, &frame.is_interrupted)) return false;
    stack_.frames.push_back(frame);
    if (stack_.frames.size() >= kMaxWalkedFrames) return false;
    if (vdso_.overlaps(Range::sized(frame.pc, 1)))
        next_start_ = start_.behind_signal(state, frame.pc, memory_);
    return !next_start_;
}

TargetModules::Stack TargetModules::walk(const WalkStart& start) {
    if (!can_walk_) throw Error("the stacks of its threads cannot be read");
    page_.clear();
    const auto add = [](Dwfl_Frame* state, void* self) -> int {
        return static_cast<TargetModules*>(self)->add_frame(state) ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    for (next_start_ = start; next_start_;) {
        start_ = *std::exchange(next_start_, std::nullopt);
        stack_.is_whole = dwfl_getthread_frames(session_.get(), static_cast<pid_t>(pid_), add, this) == 0;
    }
    return std::exchange(stack_, {});
}

}  // namespace memreel::collector
