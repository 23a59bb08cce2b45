#include "recorder/python/interpreter.hpp"

#include <sys/auxv.h>

#include <charconv>

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/python/code_objects.hpp"
#include "recorder/python/frame_check.hpp"
#include "recorder/python/object_hooks.hpp"
#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder::python {
namespace {

constexpr char kVersionFunction[] = "Py_GetVersion";
// From this version a thread's state is a thread-local variable, which the loader may have yet to allocate.
constexpr int kFirstWithThreadLocalState = 15;

enum class Finding : uint8_t { kNothing, kBusy, kKnown, kUnknown, kUnwanted };

// `finding` is stored last and loaded first.
constinit struct {
    std::atomic<Finding> finding;
    Interpreter interpreter{};
    std::array<char, 16> version{};
    const char* obstacle = nullptr;  // for kUnknown
} cpython;

// A program that is not position-independent has its own copy of each variable that it uses.
uint64_t find_variable(const MappedElf& module, std::string_view name) {
    const void* copy = MappedElf(*module_list().r_map).find(name);
    return reinterpret_cast<uint64_t>(copy != nullptr ? copy : module.find(name));
}

Extent extent_at(uint64_t address) {
    const std::optional<ModuleLocation> module = find_module(address);
    return module ? module->extent : Extent{};
}

bool executable_is_python() {
    std::array<char, 1024> buffer;
    const long size = read_link("/proc/self/exe", buffer.data(), buffer.size());
    std::string_view name(buffer.data(), std::max(size, 0L));
    name.remove_prefix(name.rfind('/') + 1);
    return name.starts_with("python") || name.starts_with("platform-python");
}

// `version` is like "3.12.1", "3.13.0rc2" or "3.14.0a5+". Structures change until the first release
// candidate.
const Layout* layout_of(std::string_view version) {
    int minor = 0;
    if (!version.starts_with("3.") || version.find_first_of("ab") != std::string_view::npos) return nullptr;
    std::from_chars(version.data() + 2, version.data() + version.size(), minor);
    const auto* layout = std::ranges::find(kLayouts, minor, &Layout::minor_version);
    return layout != kLayouts.end() ? layout : nullptr;
}

void locate_code(Interpreter& found, const ModuleLocation& location, const Elf64_Sym& loop) {
    const bool is_python = executable_is_python();
    found.is_in_host = is_executable(*location.map) && !is_python;
    found.launcher = is_python ? extent_at(reinterpret_cast<uint64_t>(module_list().r_map->l_ld)) : Extent{};
    found.libc = extent_at(reinterpret_cast<uint64_t>(&getauxval));
    found.recorder = extent_at(reinterpret_cast<uint64_t>(&examine_module));
    const uint64_t begin = location.map->l_addr + loop.st_value;
    found.loop = {begin, begin + loop.st_size};
    if (found.layout.minor_version >= kFirstWithThreadLocalState && !is_executable(*location.map))
        found.reentered_loader = loader_extent();
}

// Returns what keeps this build from being read, or null.
const char* learn_interpreter(Interpreter& found, const ModuleLocation& location, const MappedElf& module) {
    if (module.symbol("_Py_DecRefShared") != nullptr) return "is a free-threaded build";
    if (module.symbol("_Py_NegativeRefcount") != nullptr) return "is a debug build";
    const Layout* layout = layout_of(cpython.version.data());
    if (layout == nullptr) return "is a version that memreel does not know";
    found.layout = *layout;
    found.code_type = find_variable(module, "PyCode_Type");
    const Elf64_Sym* loop = module.symbol("_PyEval_EvalFrameDefault");
    const bool has_new_names = layout->minor_version >= 13;
    const bool is_usual =
        loop != nullptr && found.code_type != 0 &&
        load(found.code_type + kTypeInstanceSize) == layout->code.size &&
        look_up(module, has_new_names ? "PyThreadState_GetUnchecked" : "_PyThreadState_UncheckedGet",
                found.running_thread) &&
        look_up(module, has_new_names ? "Py_IsFinalizing" : "_Py_IsFinalizing", found.is_finalizing) &&
        look_up(module, "PyGILState_GetThisThreadState", found.own_thread) &&
        look_up(module, "Py_IsInitialized", found.is_initialized) && find_allocator_interface(module);
    if (!is_usual) return "is built in a way that memreel does not know";
    find_frame_interface(module);
    locate_code(found, location, *loop);
    return nullptr;
}

void write_caveat(RingWriter& ring, std::initializer_list<std::string_view> parts) {
    std::array<char, 256> text;
    char* end = text.data();
    for (const std::string_view part : parts) end = std::ranges::copy(part, end).out;
    ring.write_with_text(Kind::kCaveat, 0, {}, {{text.data(), end}});
}

// Before `main`, Python has allocated nothing, so its allocators can be hooked at once and miss no object.
[[gnu::constructor]] void start_in_python() {
    const ReentrancyGuard guard;
    if (!guard) return;
    look_for_interpreter();
    const Interpreter* interpreter = known_interpreter();
    if (interpreter != nullptr && interpreter->is_initialized() == 0) hook_default_allocators();
}

}  // namespace

const Interpreter* known_interpreter() {
    return cpython.finding == Finding::kKnown ? &cpython.interpreter : nullptr;
}

void look_for_interpreter() {
    // An earlier session may have had other options.
    if (Finding unwanted = Finding::kUnwanted; cpython.finding == unwanted)
        cpython.finding.compare_exchange_strong(unwanted, Finding::kNothing);
    for (const Among among : {Among::kBeforeRecorder, Among::kAfterRecorder}) {
        const void* function = find_definition(kVersionFunction, among).address;
        if (function == nullptr) continue;
        if (const auto module = find_module(reinterpret_cast<uint64_t>(function))) examine_module(*module);
    }
}

void examine_module(const ModuleLocation& location) {
    const ring::Control* control = session.control();
    Finding nothing = Finding::kNothing;
    if (control == nullptr || cpython.finding != nothing) return;
    const MappedElf module(*location.map);
    const char* (*get_version)() = nullptr;
    if (!look_up(module, kVersionFunction, get_version) ||
        !cpython.finding.compare_exchange_strong(nothing, Finding::kBusy))
        return;

    const char* version = get_version();
    cpython.version = {};
    std::copy_n(version, std::min<size_t>(strchrnul(version, ' ') - version, cpython.version.size() - 1),
                cpython.version.data());
    Interpreter& found = cpython.interpreter = {.map = location.map, .module = location.extent};
    if (!control->options.python) {
        cpython.finding = Finding::kUnwanted;
    } else if ((cpython.obstacle = learn_interpreter(found, location, module)) != nullptr) {
        cpython.finding = Finding::kUnknown;
    } else {
        watch_code_objects(found.code_type);
        hook_arenas();
        if (found.is_initialized() != 0) hook_objects();
        cpython.finding = Finding::kKnown;
    }
    session.advance_epoch();
}

void notice_unloads() {
    const Interpreter& found = cpython.interpreter;
    const Finding finding = cpython.finding;
    if (finding == Finding::kNothing || finding == Finding::kBusy ||
        is_still_in_module(found.module.begin, found.map, found.module))
        return;
    cpython.finding = Finding::kNothing;
    session.python.is_announced = false;
    forget_code_objects();
    session.forget_code();
}

void announce_interpreter(RingWriter& ring, bool is_wanted) {
    constexpr std::string_view kLoss = "Python's frames and small objects were not recorded";
    const Finding finding = cpython.finding;
    if (finding == Finding::kNothing || finding == Finding::kBusy ||
        session.python.is_announced.exchange(true))
        return;
    if (!is_wanted || finding == Finding::kUnwanted)
        return write_caveat(ring, {kLoss, ", because of --no-python."});
    if (finding == Finding::kUnknown) {
        return write_caveat(ring, {kLoss, ": Python ", cpython.version.data(), " ", cpython.obstacle,
                                   ". Stacks have the interpreter's native frames instead."});
    }
    if (cpython.interpreter.is_initialized() != 0 && objects_are_out_of_reach()) {
        return write_caveat(ring,
                            {"Python's small objects are missing for as long as tracemalloc, or another "
                             "hook that was there first, has Python's allocator."});
    }
    ring.write(Kind::kPythonEvent, 0, ring::PythonEvent::kStart);
}

}  // namespace memreel::recorder::python
