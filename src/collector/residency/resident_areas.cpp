#include "collector/residency/resident_areas.hpp"

#include <fmt/format.h>

#include <map>

#include "collector/launch/preload.hpp"
#include "collector/machine.hpp"
#include "collector/snapshot/threads/thread_layout.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {
namespace {

constexpr uint64_t kMaxGuardBytes = 64 << 10;

bool adjoins(const ScannedMapping* below, const ScannedMapping& mapping) {
    return below != nullptr && below->range.end == mapping.range.begin;
}

class Classifier {
public:
    Classifier(std::span<const ScannedMapping> mappings, const Landmarks& landmarks,
               const RecorderMemory& recorder)
        : landmarks_(landmarks), library_(recorder.library) {
        for (const ScannedMapping& mapping : mappings) {
            if (mapping.executable && mapping.is_file()) modules_.insert(mapping.name);
        }
        for (const Range& area : recorder.areas) {
            known_.assign(own_pages_around(area), {AreaKind::kRecorder});
        }
    }

    void add(const ScannedMapping& mapping, const ScannedMapping* below) {
        const Owner owner = mapping.is_file() ? owner_of_file(mapping) : owner_of_anonymous(mapping, below);
        last_owner_ = owner;
        if (mapping.bytes == 0) return;
        if (mapping.is_file() && !mapping.writable) {
            // What the loader has relocated and then protected.
            const bool relocated = owner.first == AreaKind::kFile && modules_.contains(mapping.name);
            const uint64_t written = relocated ? mapping.relocated_bytes : 0;
            area(owner).bytes += mapping.bytes - written;
            if (written != 0) area({AreaKind::kStaticData, mapping.name}).bytes += written;
            return;
        }
        uint64_t unlocated = mapping.bytes;
        for (Range run : mapping.runs) {
            unlocated -= std::min(unlocated, run.size());
            for (const auto& [range, kind] : known_.overlapping(run)) {
                add_run(owner, {run.begin, range.begin});
                add_run({kind, ""}, range.clipped_to(run));
                run.begin = range.end;
            }
            add_run(owner, run);
        }
        if (unlocated != 0) area(owner).bytes += unlocated;
    }

    std::vector<ResidentArea> take() {
        std::vector<ResidentArea> areas;
        for (auto& [owner, area] : areas_) areas.push_back(std::move(area));
        return areas;
    }

private:
    using Owner = std::pair<AreaKind, std::string>;

    Owner owner_of_file(const ScannedMapping& mapping) const {
        if (is_recorder_mapping(mapping.name, library_) || is_recorders_shared_memory(mapping))
            return {AreaKind::kRecorder, ""};
        if (mapping.name.starts_with("/dev/zero")) return {AreaKind::kAnonymous, ""};
        return {mapping.writable && modules_.contains(mapping.name) ? AreaKind::kStaticData : AreaKind::kFile,
                mapping.name};
    }

    // The kernel joins neighbours, so an arena or a stack may be only the start of the mapping.
    Owner owner_of_anonymous(const ScannedMapping& mapping, const ScannedMapping* below) {
        if (mapping.name == "[heap]") return {AreaKind::kBreak, ""};
        if (mapping.name == "[stack]")
            return ++area({AreaKind::kStack, ""}).count, Owner{AreaKind::kStack, ""};
        if (mapping.name.starts_with("[v")) return {AreaKind::kFile, mapping.name};
        if (!mapping.writable) return {};
        if (adjoins(below, mapping) && below->writable) {
            // A module's zeroed data follows its other data.
            if (last_owner_.first == AreaKind::kStaticData && below->is_file()) return last_owner_;
            if (last_owner_.first == AreaKind::kRecorder && is_recorder_mapping(below->name, library_))
                return last_owner_;
        }
        for (uint64_t window = mapping.range.begin;
             window % kArenaWindow == 0 && window < mapping.range.end &&
             landmarks_.malloc_windows.contains(window / kArenaWindow);
             window += kArenaWindow) {
            claim(Range::sized(window, kArenaWindow).clipped_to(mapping.range), AreaKind::kArena);
        }
        const auto top = landmarks_.thread_pointers.lower_bound(mapping.range.begin);
        const bool has_thread = top != landmarks_.thread_pointers.end() && *top < mapping.range.end;
        if (adjoins(below, mapping) && !below->accessible && !below->is_file() &&
            below->range.size() <= kMaxGuardBytes) {
            const uint64_t end = has_thread ? near_top_of_stack(*top) + 1 : mapping.range.end;
            claim(own_pages_around({mapping.range.begin, end}).clipped_to(mapping.range), AreaKind::kStack);
        }
        // From glibc 2.42 a guard is no mapping of its own, and so neighbouring stacks form one mapping.
        for (const auto& stack : landmarks_.stacks.overlapping(mapping.range)) {
            const Range part = stack.range.clipped_to(mapping.range);
            if (known_.overlapping(part).empty()) claim(part, AreaKind::kStack);
        }
        return {};
    }

    void claim(Range range, AreaKind kind) {
        for (const auto& [recorders, ignored] : known_.overlapping(range))
            range.end = std::min(range.end, recorders.begin);
        if (range.empty()) return;
        known_.assign(range, kind);
        ++area({kind, ""}).count;
    }

    ResidentArea& area(const Owner& owner) {
        return areas_.try_emplace(owner, ResidentArea{owner.first, owner.second}).first->second;
    }

    void add_run(const Owner& owner, Range run) {
        if (run.empty()) return;
        ResidentArea& to = area(owner);
        to.bytes += run.size();
        if (owner.first != AreaKind::kRecorder) to.runs.push_back(run);
    }

    const Landmarks& landmarks_;
    const std::string& library_;
    std::set<std::string_view> modules_;
    RangeMap<AreaKind> known_;
    Owner last_owner_;
    std::map<Owner, ResidentArea> areas_;
};

}  // namespace

void Landmarks::add_stack(Range stack) {
    stacks.assign(own_pages_around({stack.begin, stack.end + 1}), true);
}

bool is_recorders_shared_memory(const ScannedMapping& mapping) {
    return mapping.name.starts_with(fmt::format("/memfd:{}", ring::kMemoryName));
}

std::vector<ResidentArea> classify(std::span<const ScannedMapping> mappings, const Landmarks& landmarks,
                                   const RecorderMemory& recorder) {
    Classifier classifier(mappings, landmarks, recorder);
    const ScannedMapping* below = nullptr;
    for (const ScannedMapping& mapping : mappings) classifier.add(mapping, std::exchange(below, &mapping));
    return classifier.take();
}

}  // namespace memreel::collector
