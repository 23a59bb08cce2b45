#include "query/sites/runtime_blocks.hpp"

#include <algorithm>

#include "names/pattern.hpp"

namespace memreel::query {
namespace {

constexpr std::string_view kLoader = "^ld-linux";
constexpr std::string_view kLibraries[] = {"^libc.so",     "^libc-2.", "^libpthread",
                                           "^libdl.so",    "^libnss_", "^libstdc++.so",
                                           "^libgcc_s.so", "^ld-musl", kLoader};

// The functions whose blocks the runtime keeps. Exported ones are preferred, since libc's internal names are
// known only with its debug symbols.
constexpr std::string_view kKeepers[] = {
    // Locales, messages and character sets
    "^setlocale$", "^__dcigettext$", "gettext$", "textdomain", "^strerror", "^strsignal$", "^__gconv_find_",
    "^__gconv_load_", "^__gconv_read_conf$", "^__wcsmbs_load_conv$", "^_nl_find_locale$", "^_nl_load_",
    // Time zones
    "^tzset", "^__tz", "^localtime", "^gmtime", "^mktime$", "^timelocal$", "^ctime", "^strftime",
    // Users, groups and hosts
    "^getpw", "^getgrg", "^getgrnam", "^getgrent", "^getgrouplist$", "^getservby", "^getprotoby",
    "^gethostby", "^getlogin", "^__nss_", "^__resolv_conf", "^__resolv_context_get", "^__res_vinit$",
    // The environment, exit handlers and the loader's errors
    "^setenv$", "^putenv$", "^__add_to_environ$", "^__cxa_atexit$", "^__new_exitfn$", "^on_exit$",
    "^__register_atfork$", "^pthread_setspecific$", "^dlerror$", "^dlopen$", "^dlsym$", "^_dlerror_run$",
    // The tables of threads whose stacks a static glibc keeps for reuse
    "^_dl_allocate_tls$",
    // The buffers of the C++ standard streams
    "^std::ios_base::sync_with_stdio(", "^std::ios_base::Init::Init("};
constexpr std::string_view kStreamBuffer = "^_IO_*file_doallocate$";
constexpr uint64_t kStandardStreams = 3;
// The pool for exceptions, where libstdc++ is linked statically.
constexpr std::string_view kExceptionPool = "_GLOBAL__sub_I_eh_alloc.cc";

bool matches_any(std::span<const std::string_view> patterns, std::string_view text) {
    return std::ranges::any_of(patterns,
                               [&](std::string_view each) { return names::matches_pattern(each, text); });
}

enum class Role : uint8_t { kProgram, kPassesOn, kKeeps, kBuffersStream };

Role role_of(const store::Trace& trace, FrameId frame) {
    const store::FrameConverter& frames = trace.frames();
    const std::string module = frames.module_name(trace.catalog()[frame].module);
    if (names::matches_pattern(kLoader, module) ||
        frames[frames.locations(frame).front().function] == kExceptionPool)
        return Role::kKeeps;
    if (!is_runtime_module(module) && !may_be_static_runtime(trace, frame)) return Role::kProgram;
    for (const store::Location& location : frames.locations(frame)) {
        if (matches_any(kKeepers, frames[location.function])) return Role::kKeeps;
        if (names::matches_pattern(kStreamBuffer, frames[location.function])) return Role::kBuffersStream;
    }
    return Role::kPassesOn;
}

}  // namespace

bool is_runtime_module(std::string_view name) { return matches_any(kLibraries, name); }

// A dynamic program's stacks begin in libc. The archives of the runtime have no line tables.
bool may_be_static_runtime(const store::Trace& trace, FrameId frame) {
    const store::FrameConverter& frames = trace.frames();
    if (!frames.has_symbol(frame) || !frames[frames.locations(frame).front().file].empty()) return false;
    // A static program has the executable, and at most the vDSO, beside the entry for no module.
    if (frames.modules().size() > 3 || !trace.process().platform.starts_with("Linux")) return false;
    return std::ranges::none_of(frames.modules(), [](const Module& module) {
        return is_runtime_module(std::string_view(module.path).substr(module.path.rfind('/') + 1));
    });
}

bool is_kept_by_runtime(const store::Trace& trace, FrameId frame) {
    const Role role = role_of(trace, frame);
    return role == Role::kKeeps || role == Role::kBuffersStream;
}

// libstdc++ allocates nothing else directly in a constructor that the loader runs.
std::vector<SiteId> exception_pool_sites(const store::Trace& trace) {
    const Catalog& catalog = trace.catalog();
    const store::FrameConverter& frames = trace.frames();
    const auto modules_like = [&](std::string_view pattern) {
        std::vector<ModuleId> modules;
        for (size_t index = 1; index < frames.modules().size(); ++index) {
            const auto module = static_cast<ModuleId>(index);
            if (names::matches_pattern(pattern, frames.module_name(module))) modules.push_back(module);
        }
        return modules;
    };
    const std::vector<ModuleId> libraries = modules_like("^libstdc++.so");
    const std::vector<ModuleId> loaders = modules_like(kLoader);
    const auto is_in = [&](const std::vector<ModuleId>& modules, StackId stack) {
        return std::ranges::count(modules, catalog[catalog[stack].frame].module) != 0;
    };
    std::vector<SiteId> sites;
    for (size_t site = 0; site < catalog.sites.size(); ++site) {
        const StackId stack = catalog.sites[site].stack;
        if (stack == StackId::kEmpty) continue;
        if ((is_in(libraries, stack) && is_in(loaders, catalog[stack].caller)) ||
            frames[frames.locations(catalog[stack].frame).front().function] == kExceptionPool)
            sites.push_back(static_cast<SiteId>(site));
    }
    return sites;
}

uint64_t remove_runtime_blocks(const store::Trace& trace, std::span<SiteTotal> sites) {
    const Catalog& catalog = trace.catalog();
    absl::flat_hash_map<FrameId, Role> roles;
    uint64_t bytes = 0;
    for (size_t site = 0; site < sites.size(); ++site) {
        if (sites[site].live_blocks == 0) continue;
        // Only the frames inside the program's last call count: a callback's blocks are the program's.
        Role role = Role::kPassesOn;
        for (StackId stack = catalog.sites[site].stack; stack != StackId::kEmpty && role == Role::kPassesOn;
             stack = catalog[stack].caller) {
            const auto [known, added] = roles.try_emplace(catalog[stack].frame);
            if (added) known->second = role_of(trace, known->first);
            role = known->second;
        }
        // More buffers than there are standard streams belong to files that were left open.
        if (role == Role::kKeeps ||
            (role == Role::kBuffersStream && sites[site].live_blocks <= kStandardStreams)) {
            bytes += std::exchange(sites[site].live_bytes, 0);
            sites[site].live_blocks = 0;
        }
    }
    return bytes;
}

}  // namespace memreel::query
