#include "collector/allocators/image_allocators.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "collector/allocators/known_allocators.hpp"
#include "collector/proc.hpp"
#include "collector/snapshot/mapped_modules.hpp"

namespace memreel::collector {
namespace {

constexpr auto kPauseInLoading = std::chrono::milliseconds(200);

bool has_setting(const std::string& environment, const AllocatorCaveat& caveat) {
    const std::vector<std::string> variables = absl::StrSplit(environment, '\0');
    return std::ranges::any_of(variables, [&](std::string_view variable) {
        return variable.starts_with(caveat.unless_variable + "=") &&
               variable.find(caveat.unless_value, caveat.unless_variable.size()) != variable.npos;
    });
}

bool has_shadow_stack(uint32_t pid) {
    return read_all(open_proc(pid, "status")).find("\nx86_Thread_features:\tshstk") != std::string::npos;
}

}  // namespace

ImageAllocators::ImageAllocators(Parts parts, const AllocatorFacts* inherited) : parts_(std::move(parts)) {
    if (inherited == nullptr) return;
    environment_ = inherited->environment;
    for (const AllocatorCaveat& caveat : inherited->caveats) say(caveat);
    for (const Note& note : inherited->hooked) parts_.ingest.note(hooked_.emplace_back(note));
    for (const Found& found : inherited->unsearched) unsearched_.push_back({found, std::nullopt});
}

std::shared_ptr<const AllocatorFacts> ImageAllocators::facts_for_child() const {
    AllocatorFacts facts{caveats_, hooked_, {}, environment_};
    for (const Unsearched& module : unsearched_) facts.unsearched.push_back(module.found);
    return std::make_shared<const AllocatorFacts>(std::move(facts));
}

void ImageAllocators::answer(const RecordView& record) {
    const ring::ModuleQuery query{record[0], record[1], record[2], record[3],
                                  record[4], record[5], record[6], record[7]};
    const std::string name = record.text(ring::kModuleQueryFields);
    const std::string path = path_of(name);
    last_query_ = std::chrono::steady_clock::now();
    switch (static_cast<ring::ModuleStep>(query.step)) {
        case ring::ModuleStep::kInspect: return inspect_and_reply(query, path, name.empty());
        case ring::ModuleStep::kPlan: return plan_and_reply(query, path);
        case ring::ModuleStep::kRefused:
            return say_unseen(
                path, asked_,
                "its code could not be changed. A sandbox, a security policy or a debugger may be the cause");
        case ring::ModuleStep::kHookedAlready: return parts_.finder.note_covered(path);
    }
    throw_overwritten();
}

// As the recorder names the module in stacks.
std::string ImageAllocators::path_of(const std::string& loader_name) const {
    if (loader_name.empty()) return parts_.process.executable;
    if (loader_name.starts_with('/')) return loader_name;
    std::error_code error;
    const auto path =
        std::filesystem::canonical(fmt::format("/proc/{}/cwd/{}", parts_.process.pid, loader_name), error);
    return error ? loader_name : path.string();
}

ImageAllocators::Found ImageAllocators::inspect(const std::string& path, bool is_executable) {
    constexpr std::string_view kOwnFolder = "/proc/self/";
    const std::string inside = is_executable                  ? "exe"
                               : path.starts_with(kOwnFolder) ? path.substr(kOwnFolder.size())
                               : path.starts_with('/')        ? "root" + path
                                                              : "cwd/" + path;
    constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    Descriptor file(open(fmt::format("/proc/{}/{}", parts_.process.pid, inside).c_str(), kFlags));
    // /proc is closed for a process that has changed its user, or has ended.
    if (!file && path.starts_with('/') && !path.starts_with(kOwnFolder))
        file = Descriptor(open(path.c_str(), kFlags));
    parts_.finder.note_covered(path);
    return parts_.finder.inspect(path, std::move(file), is_executable);
}

void ImageAllocators::inspect_and_reply(const ring::ModuleQuery& query, const std::string& path,
                                        bool is_executable) {
    asked_ = inspect(path, is_executable);
    if (asked_ == nullptr) {
        reply(query, 0);
        if (!is_executable || query.exports_malloc == 0) return parts_.plain_modules.add(query.key);
        return say({fmt::format(
            "{} has a malloc of its own built in, whose blocks cannot be seen: its file cannot be read.",
            path)});
    }
    const ModuleAllocators& allocators = asked_->allocators;
    const bool is_plain =
        allocators.functions() == 0 && allocators.caveats.empty() && allocators.pool_errors.empty();
    if (asked_->is_stripped) {
        // It is sure to be there only while the process waits.
        environment();
        unsearched_.push_back({asked_, is_plain ? std::optional(query.key) : std::nullopt});
    } else if (is_plain) {
        parts_.plain_modules.add(query.key);
    }
    for (const AllocatorCaveat& caveat : allocators.caveats) say(caveat);
    for (const std::string& error : allocators.pool_errors) say({error + "."});
    reply(query, allocators.functions());
}

void ImageAllocators::plan_and_reply(const ring::ModuleQuery& query, const std::string& path) {
    if (asked_ == nullptr) throw_overwritten();
    std::vector<ring::PatchSlot> slots;
    try {
        slots = asked_->allocators
                    .plan({query.bias, query.slots, query.hook, has_shadow_stack(parts_.process.pid)})
                    .slots;
    } catch (const Error& error) {
        reply(query, 0);
        return say_unseen(path, asked_, error.what());
    }
    const std::span<const std::byte> bytes = std::as_bytes(std::span(slots));
    std::memcpy(parts_.rings.file().at(query.reply_offset, bytes.size()), bytes.data(), bytes.size());
    reply(query, slots.size());
    note_hooked(path, asked_);
}

void ImageAllocators::adopt(const std::string& path, const Found& found, const std::string& failure) {
    parts_.finder.note_covered(path);
    if (found == nullptr) return;
    if (found->is_stripped) unsearched_.push_back({found, std::nullopt});
    for (const AllocatorCaveat& caveat : found->allocators.caveats) say(caveat);
    if (failure.empty()) return note_hooked(path, found);
    say_unseen(path, found, failure);
}

void ImageAllocators::note_hooked(const std::string& path, const Found& found) {
    for (const std::string& name : found->allocators.malloc_names) {
        const Note note{
            .kind = NoteKind::kAllocator, .value = path == parts_.process.executable ? 1U : 0U, .text = name};
        parts_.ingest.note(note);
        // A plugin may be loaded again and again.
        const auto is_same = [&](const Note& known) {
            return known.text == name && known.value == note.value;
        };
        if (std::ranges::none_of(hooked_, is_same)) hooked_.push_back(note);
    }
}

void ImageAllocators::reply(const ring::ModuleQuery& query, size_t functions) {
    ring::ModuleMailbox& mailbox = parts_.rings.control().modules;
    mailbox.functions = functions;
    mailbox.answered = query.serial;
    wake_futex(&mailbox.answered);
}

void ImageAllocators::note_musl() {
    if (parts_.rings.control().uses_musl && !std::exchange(has_noted_musl_, true))
        parts_.ingest.note({.kind = NoteKind::kAllocator, .text = "musl"});
}

void ImageAllocators::catch_up() {
    note_musl();
    if (std::chrono::steady_clock::now() < last_query_ + kPauseInLoading) return;
    search_stripped_modules();
    check_unasked_modules();
    if (parts_.process.start != StartKind::kLaunch || std::exchange(has_named_missing_pools_, true)) return;
    for (const PoolSpec* pool : parts_.finder.missing_pools())
        parts_.warn(
            fmt::format("--allocator: no module has {} so far; one that is loaded or run later still may",
                        pool->heap_name()));
}

void ImageAllocators::finish(bool has_children) {
    note_musl();
    search_stripped_modules();
    check_unasked_modules();
    if (parts_.process.start != StartKind::kLaunch || has_children) return;
    for (const PoolSpec* pool : parts_.finder.missing_pools())
        parts_.ingest.write_caveat(describe_missing(*pool));
}

void ImageAllocators::search_stripped_modules() {
    for (const auto& [found, key] : std::exchange(unsearched_, {})) {
        for (const AllocatorCaveat& caveat : found->stripped_caveats()) say(caveat);
        if (key && found->stripped_caveats().empty()) parts_.plain_modules.add(*key);
    }
}

// These are in the image's stacks, though no process has asked about them.
void ImageAllocators::check_unasked_modules() {
    const std::vector<Module>& modules = parts_.ingest.definitions().modules();
    for (; modules_checked_ < modules.size(); ++modules_checked_) {
        const std::string path = modules[modules_checked_].path;
        const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
        if (!path.starts_with('/') || path == parts_.process.executable || is_libc_name(name) ||
            is_loader_name(name) || parts_.finder.is_covered(path))
            continue;
        const Found found = inspect(path, false);
        if (found == nullptr) continue;
        for (const AllocatorCaveat& caveat : found->allocators.caveats) say(caveat);
        for (const AllocatorCaveat& caveat : found->stripped_caveats()) say(caveat);
        say_unseen(path, found, "it was already running when the recorder learnt of it");
    }
}

void ImageAllocators::say_unseen(const std::string& path, const Found& found, std::string_view why) {
    if (found == nullptr || found->allocators.names.empty()) return;
    std::vector<std::string> names = found->allocators.names;
    std::ranges::replace(names, std::string(kOwnMallocName), std::string("a malloc of its own"));
    say({fmt::format("{} has {} built in, whose blocks cannot be seen: {}.", path,
                     absl::StrJoin(names, " and "), why)});
}

const std::string& ImageAllocators::environment() {
    if (!environment_) environment_ = read_all(open_proc(parts_.process.pid, "environ"));
    return *environment_;
}

void ImageAllocators::say(const AllocatorCaveat& caveat) {
    if (!said_.insert(caveat.text).second ||
        (!caveat.unless_variable.empty() && has_setting(environment(), caveat)))
        return;
    caveats_.push_back(caveat);
    parts_.ingest.write_caveat(caveat.text, caveat.kind);
    parts_.warn(caveat.text);
}

}  // namespace memreel::collector
