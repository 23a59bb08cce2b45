#include "collector/attach/target.hpp"

#include <elf.h>
#include <unistd.h>

#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"
#include "collector/snapshot/mapped_modules.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {
namespace {

using TargetModule = TargetModules::Module;

constexpr auto kLibcMallocExports = std::to_array<std::string_view>(
    {"malloc", "free", "calloc", "realloc", "memalign", "posix_memalign", "valloc", "pvalloc", "malloc_trim",
     "malloc_usable_size", "mallopt", "malloc_info"});

size_t count_recorder_mappings(uint32_t pid) {
    const std::string map = read_all(open_proc(pid, "maps"));
    size_t count = 0;
    for (size_t at = 0; (at = map.find(kRecorderName, at)) != std::string::npos; ++at) ++count;
    return count;
}

const TargetModule& find_loader(const TargetModules& modules) {
    const auto found = std::ranges::find_if(modules.all(), is_loader_name, &TargetModule::file_name);
    // Some systems have ld-musl as a link to a file of the second name.
    if (std::ranges::any_of(modules.all(), [](const TargetModule& module) {
            return module.file_name().starts_with("ld-musl") || module.file_name() == "libc.so";
        })) {
        throw Error(
            "it uses musl, whose loader cannot give a running program's threads the storage that the "
            "recorder "
            "needs; start it with `memreel record` instead");
    }
    if (found == modules.all().end()) {
        throw Error(
            "it is linked statically, so it cannot load the recorder; link it with {} and start it with "
            "`memreel "
            "record`",
            static_link_option());
    }
    return *found;
}

// dlmopen loads further copies. The program's own was mapped right after the loader.
const TargetModule* find_libc(const TargetModules& modules, const TargetModule& loader) {
    const auto distance = [&](const TargetModule& module) {
        return std::max(module.range.begin, loader.range.begin) -
               std::min(module.range.begin, loader.range.begin);
    };
    const TargetModule* libc = nullptr;
    for (const TargetModule& module : modules.all()) {
        if (is_libc_name(module.file_name()) && (libc == nullptr || distance(module) < distance(*libc)))
            libc = &module;
    }
    return libc;
}

// The same modules give the same places, so a later attach only writes what is there already.
class SpareCode {
public:
    SpareCode(const Target& target, const TargetModule& libc, const TargetModule& loader) : target_(target) {
        // Those that cannot be unloaded come first.
        const std::string executable = executable_of(target.pid);
        places_ = {{&libc}, {&loader}};
        for (const bool is_permanent : {true, false}) {
            for (const TargetModule& module : target.modules.all()) {
                if (&module != &libc && &module != &loader && !module.path.ends_with(kRecorderName) &&
                    is_permanent == (module.path == executable || module.path.starts_with("[vdso")))
                    places_.push_back({&module});
            }
        }
    }

    Range install(const RecorderFile::Code& code) {
        for (auto& [module, spare] : places_) {
            if (!spare) spare = target_.modules.spare_code_of(*module);
            if (spare->size() < code.bytes.size()) continue;
            spare->end -= code.bytes.size();
            if (target_.memory.read_bytes(spare->end, code.bytes.size()) != code.bytes)
                target_.memory.write(spare->end, code.bytes.data(), code.bytes.size());
            return Range::sized(spare->end, code.bytes.size());
        }
        throw Error(
            "none of its modules has {} spare bytes after its code, which an attach needs; start the program "
            "with `memreel record` instead",
            code.bytes.size());
    }

private:
    struct Place {
        const TargetModule* module = nullptr;
        std::optional<Range> spare;
    };

    const Target& target_;
    std::vector<Place> places_;
};

}  // namespace

Target::Target(uint32_t process, const RecorderFile& recorder_file)
    : pid(process),
      file(recorder_file),
      memory(process),
      recorder_mappings(count_recorder_mappings(process)),
      modules(process, memory) {
    const auto own_header = std::string_view(file.contents).substr(0, ring::kMinPageBytes);
    Elf64_Ehdr header{};
    if (pread(open_proc(pid, "exe").get(), &header, sizeof header, 0) == sizeof header &&
        (header.e_ident[EI_CLASS] != ELFCLASS64 ||
         header.e_machine != reinterpret_cast<const Elf64_Ehdr*>(own_header.data())->e_machine))
        throw Error("it is a 32-bit program, or one for another processor");
    const TargetModule& loader_module = find_loader(modules);
    loader = loader_module.range;
    const TargetModule* libc_module = find_libc(modules, loader_module);
    if (libc_module != nullptr) libc_functions = modules.functions_of(*libc_module);
    if (libc_module == nullptr || libc_function("__errno_location") == 0)
        throw Error("it has not loaded glibc");
    libc = libc_module->range;
    libc_malloc = {UINT64_MAX, 0};
    for (const std::string_view name : kLibcMallocExports) {
        if (const auto found = libc_functions.find(name); found != libc_functions.end())
            libc_malloc = {std::min(libc_malloc.begin, found->second.begin),
                           std::max(libc_malloc.end, found->second.end)};
    }
    for (const TargetModule& module : modules.all()) {
        if (module.path.ends_with(kRecorderName) &&
            memory.read_bytes(module.range.begin, own_header.size()) == own_header)
            recorder = module.range;
    }

    SpareCode spare(*this, *libc_module, loader_module);
    errand = spare.install(file.errand);
    finisher = spare.install(file.finisher);

    for (const uint32_t thread : threads_of(pid)) {
        if (const std::string mode = status_field(thread, "Seccomp"); !mode.empty() && mode != "0")
            filtered_threads.push_back(thread);
    }
    has_shadow_stack = status_field(pid, "x86_Thread_features").find("shstk") != std::string::npos;
}

bool Target::is_current() const {
    return !memory.is_gone() && count_recorder_mappings(pid) == recorder_mappings;
}

void Target::while_stopped(const std::function<void(StoppedThreads&)>& work, Patience patience) const {
    // Another program has no finisher, so a stop would cut its transfers short.
    const auto check_program = [&] {
        if (memory.is_gone()) throw Error(kMemoryIsGone);
    };
    StoppedThreads::during(
        {.pid = pid,
         .finisher = {finisher, finisher.begin + file.finisher.entry},
         .disk_patience = std::chrono::milliseconds(patience == Patience::kShort ? 30 : 2000),
         .last_check = check_program},
        work);
}

bool Target::has_code_at(uint64_t address) const {
    return std::ranges::any_of(modules.all(), [&](const TargetModule& module) {
        return module.range.overlaps(Range::sized(address, 1));
    });
}

Range Target::own_finisher() const {
    return recorder ? Range::sized(recorder->begin + file.finisher.address, file.finisher.bytes.size())
                    : Range{};
}

uint64_t Target::libc_function(std::string_view name) const {
    const auto found = libc_functions.find(name);
    return found != libc_functions.end() ? found->second.begin : 0;
}

}  // namespace memreel::collector
