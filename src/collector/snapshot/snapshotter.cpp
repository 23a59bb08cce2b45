#include "collector/snapshot/snapshotter.hpp"

#include "base/format.hpp"
#include "collector/snapshot/graph_builder.hpp"
#include "collector/snapshot/python_objects.hpp"
#include "store/sections/snapshot.hpp"

namespace memreel::collector {
namespace {

using ring::SnapshotCause;
using ring::SnapshotMailbox;

// Beyond these, the user must ask for the snapshot at exit.
constexpr uint64_t kMaxDefaultBlocks = 2'000'000;
constexpr uint64_t kMaxDefaultBytes = uint64_t{8} << 30;
// A smaller graph is built in less time than a ring takes to fill.
constexpr uint64_t kMinBackgroundBlocks = 20'000;

// A growing heap gets a snapshot with each fifth. One that is about to fall gets it for less, as it may be
// the last.
constexpr uint64_t kGrowthDivisor = 5;
constexpr uint64_t kFallDivisor = 20;
constexpr uint64_t kMinGrowingBytes = 256 << 10;
// A program that frees much all the time must not spend its time in pauses that find no new peak.
constexpr uint64_t kFreeNeedlessPauses = 1000;
constexpr Ticks kTicksPerNeedlessPause = 1000;
// A snapshot of the peak that has stood for this long is written, for those who read the growing trace.
constexpr Ticks kMaxPeakDelay = 5'000'000;

constexpr SnapshotTrigger trigger_of(SnapshotCause cause) {
    constexpr std::array kTriggers = {SnapshotTrigger::kExit, SnapshotTrigger::kMark, SnapshotTrigger::kCrash,
                                      SnapshotTrigger::kRequest};
    return kTriggers[index_of(cause)];
}

std::vector<HeapLayout::Owner> owners_of_sites(const CatalogBuilder& definitions, bool uses_musl) {
    using Owner = HeapLayout::Owner;
    std::vector<bool> is_loader;
    for (const Module& module : definitions.modules())
        is_loader.push_back(module.path == kOldLoaderBlocks ||
                            is_loader_name(std::string_view(module.path).substr(module.path.rfind('/') + 1)));
    const Catalog& catalog = definitions.catalog();
    // In a static program the loader's code cannot be told from the rest. There it allocates only inside
    // pthread_create, a few frames from the call that has mapped a stack.
    absl::flat_hash_set<StackId> thread_starts;
    for (const Site& site : catalog.sites) {
        if (catalog[site.class_name] == kThreadStackClass) thread_starts.insert(site.stack);
    }
    const auto is_in_thread_start = [&](StackId stack) {
        constexpr int kMaxFrames = 4;
        for (int frames = 0; frames < kMaxFrames && stack != StackId::kEmpty; ++frames) {
            if (thread_starts.contains(stack = catalog[stack].caller)) return true;
        }
        return false;
    };
    std::vector<Owner> owners;
    owners.reserve(catalog.sites.size());
    for (const Site& site : catalog.sites) {
        // musl's loader is its libc too, and does not call the public malloc.
        const bool by_loader =
            !uses_musl && (is_loader[index_of(catalog[catalog[site.stack].frame].module)] ||
                           is_in_thread_start(site.stack));
        owners.push_back(catalog[site.heap].kind != HeapKind::kMalloc ? Owner::kCustom
                         : by_loader                                  ? Owner::kLoader
                                                                      : Owner::kMalloc);
    }
    return owners;
}

// What the file calls each site, as of now. See ReusableIds.
std::vector<SiteId> stored_sites(const CatalogBuilder& definitions) {
    std::vector<SiteId> stored(definitions.catalog().sites.size());
    for (size_t site = 0; site < stored.size(); ++site)
        stored[site] = definitions.stored(static_cast<SiteId>(site));
    return stored;
}

void renumber_sites(Snapshot& graph, const std::vector<SiteId>& stored) {
    for (SiteId& site : graph.sites) site = stored[index_of(site)];
    for (SiteContents& contents : graph.contents) contents.site = stored[index_of(contents.site)];
}

bool takes_any(const RecordOptions& options) { return !options.snapshots.is_off && options.sample_gap == 0; }

}  // namespace

void Snapshotter::configure(ring::Control& control, const RecordOptions& options, StartKind start) {
    if (!takes_any(options)) return;
    const SnapshotOptions& wanted = options.snapshots;
    const auto add = [&](SnapshotCause cause, bool is_wanted) {
        if (is_wanted) control.snapshots.causes |= SnapshotMailbox::bit_of(cause);
    };
    // A forked worker has all of its parent's heap, so a snapshot of each would be dear.
    add(SnapshotCause::kExit,
        wanted.is_default ? start != StartKind::kFork : wanted.at_exit || wanted.at_peak);
    add(SnapshotCause::kMark, wanted.at_marks);
    add(SnapshotCause::kCrash, wanted.at_crash);
    add(SnapshotCause::kHeader, true);
    if (!wanted.at_peak) return;
    control.peak.is_patient = true;
    control.peak.usual_block = 64;
    control.peak.limit = 16 << 10;
}

Snapshotter::Snapshotter(const Parts& parts, std::shared_ptr<const InheritedHeap> inherited)
    : parts_(parts), options_(parts.context.options.snapshots), inherited_(std::move(inherited)) {
    if (inherited_) parts_.ingest.track_inherited();
}

void Snapshotter::take_due() {
    answer_request();
    if (watches_peak() && parts_.ingest.live_bytes() >= kMinGrowingBytes && has_outgrown_peak(kGrowthDivisor))
        take(SnapshotTrigger::kPeak);
    if (options_.period && takes_any(parts_.context.options) && !has_seen_end_ &&
        parts_.clock.now() >= last_periodic_ + options_.period->count()) {
        const Ticks due = parts_.clock.now();
        const auto began = std::chrono::steady_clock::now();
        take(SnapshotTrigger::kPeriod);
        // From the end of this one, so that the program runs in between however long they take.
        last_periodic_ = due + microseconds_in(std::chrono::steady_clock::now() - began);
    }
    collect_built(false);
    if (largest_ && parts_.clock.now() >= largest_->summary.time + kMaxPeakDelay)
        write(*std::exchange(largest_, std::nullopt));
}

std::optional<Ticks> Snapshotter::next_due() const {
    constexpr Ticks kBuildPollPeriod = 10'000;
    std::optional<Ticks> due;
    const auto by = [&](Ticks time) { due = std::min(due.value_or(time), time); };
    if (building_.valid()) by(parts_.clock.now() + kBuildPollPeriod);
    if (largest_) by(largest_->summary.time + kMaxPeakDelay);
    if (options_.period && takes_any(parts_.context.options) && !has_seen_end_)
        by(last_periodic_ + options_.period->count());
    return due;
}

void Snapshotter::answer_request() {
    const std::optional<uint64_t> request = parts_.rings.accept_snapshot_request();
    if (!request) return;
    const auto cause = static_cast<SnapshotCause>(*request & SnapshotMailbox::kCauseMask);
    const uint64_t address = *request & ~SnapshotMailbox::kCauseMask;
    has_seen_end_ = has_seen_end_ || cause == SnapshotCause::kExit || cause == SnapshotCause::kCrash;
    if (cause != SnapshotCause::kExit || options_.at_exit) {
        take(trigger_of(cause), address);
    } else if (parts_.drain.run_round(); has_outgrown_peak(kFallDivisor)) {
        take(SnapshotTrigger::kPeak, address);
    } else {
        parts_.rings.answer_snapshot_request();
    }
}

bool Snapshotter::watches_peak() const {
    return options_.at_peak && takes_any(parts_.context.options) && !has_seen_end_ &&
           needless_pauses_ < kFreeNeedlessPauses + parts_.clock.now() / kTicksPerNeedlessPause;
}

bool Snapshotter::has_outgrown_peak(uint64_t divisor) const {
    return parts_.ingest.live_bytes() > peak_bytes_ + peak_bytes_ / divisor;
}

void Snapshotter::before_fall() {
    if (!watches_peak()) return;
    parts_.drain.run_round();
    if (has_outgrown_peak(kFallDivisor)) return take(SnapshotTrigger::kPeak);
    ++needless_pauses_;
}

std::future<SnapshotSummary> Snapshotter::at_mark(const std::string& name) {
    if (!options_.at_marks || !takes_any(parts_.context.options)) return {};
    return take_awaited(SnapshotTrigger::kMark, name);
}

std::future<SnapshotSummary> Snapshotter::at_detach() {
    if (has_seen_end_ || !parts_.rings.control().snapshots.wants(SnapshotCause::kExit)) return {};
    std::future<SnapshotSummary> taken;
    if (options_.at_exit) {
        taken = take_awaited(SnapshotTrigger::kDetach, {});
    } else if (has_outgrown_peak(kFallDivisor)) {
        take(SnapshotTrigger::kPeak);
    }
    has_seen_end_ = true;
    return taken;
}

std::future<SnapshotSummary> Snapshotter::take_awaited(SnapshotTrigger trigger, const std::string& name) {
    collect_built(true);
    std::future<SnapshotSummary> result = awaited_.emplace().get_future();
    take(trigger, 0, name);
    return result;
}

void Snapshotter::settle_awaited(const SnapshotSummary& summary) {
    // One of the peak is kept back, and so may be written in between.
    if (!awaited_ || summary.trigger == SnapshotTrigger::kPeak) return;
    has_taken_awaited_ = has_taken_awaited_ || summary.failure.empty();
    std::exchange(awaited_, std::nullopt)->set_value(summary);
}

void Snapshotter::refuse_if_dear() const {
    ingest::Ingest& ingest = parts_.ingest;
    if (ingest.live_blocks() > kMaxDefaultBlocks || ingest.live_bytes() > kMaxDefaultBytes) {
        throw Error("{} of {} were live at exit, which is too much to scan without --snapshot exit",
                    counted(ingest.live_blocks(), "block"), format_bytes(ingest.live_bytes()));
    }
}

void Snapshotter::take(SnapshotTrigger trigger, uint64_t request, const std::string& name) {
    // One scan at a time, which bounds the collector's memory.
    collect_built(true);
    // The recording's clock moves only with the rounds, and so misses the scan.
    const auto began = std::chrono::steady_clock::now();
    SnapshotSummary summary{.trigger = trigger};
    const auto drain_and_list = [&]() -> std::optional<HeapLayout> {
        parts_.drain.run_round();
        parts_.drain.translator().flush_pools();
        if (parts_.drain.is_full()) throw Error("the trace had reached its --max-size");
        if (parts_.rings.has_left()) throw Error("the recording had ended");
        // The heap may have fallen while the threads were being stopped.
        if (trigger == SnapshotTrigger::kPeak && parts_.ingest.live_bytes() <= peak_bytes_)
            return std::nullopt;
        summary.step = parts_.ingest.next_step();
        summary.time = parts_.clock.now();
        return list_heap();
    };

    Capture capture;
    bool is_empty = false;
    try {
        if (trigger == SnapshotTrigger::kExit) {
            parts_.drain.run_round();
            if (options_.is_default) refuse_if_dear();
            is_empty = parts_.ingest.live_blocks() == 0 && !lacks_old_blocks_ &&
                       parts_.process.start != StartKind::kFork;
        }
        if (!is_empty)
            capture = capture_heap(
                {parts_.process.pid, parts_.rings.control().snapshots, request, waits_, drain_and_list});
    } catch (const std::runtime_error& error) {
        fail(trigger, error.what());
    }
    if (request != 0) parts_.rings.answer_snapshot_request();
    if (trigger == SnapshotTrigger::kPeak) peak_bytes_ = std::max(peak_bytes_, parts_.ingest.live_bytes());
    // Most short processes end with no block, and then there is nothing to read.
    if (is_empty) {
        return write({{.step = parts_.ingest.next_step(), .time = parts_.clock.now(), .trigger = trigger},
                      store::encode_snapshot({.first_edges = {0}})});
    }
    if (!capture.scan) return;

    summary.name = request != 0 ? capture.name : name;
    summary.pause = microseconds_in(std::chrono::steady_clock::now() - began);
    summary.caveats = std::move(capture.scan->caveats);
    if (parts_.rings.control().lost_events != 0)
        summary.caveats.emplace_back(
            "Events were lost, so some blocks may be missing or may have been freed.");
    summary.blocks = capture.scan->layout.sizes.size();
    for (const uint64_t size : capture.scan->layout.sizes) summary.bytes += size;
    const bool is_large = summary.blocks >= kMinBackgroundBlocks;
    // If there is no thread to be had, the second policy builds it when it is collected.
    building_ = std::async(
        is_large ? std::launch::async | std::launch::deferred : std::launch::deferred,
        [summary = std::move(summary), capture = std::move(capture), pin = parts_.ingest.pin_live_sites(),
         stored = stored_sites(parts_.ingest.definitions()), &cache = parts_.context.data_symbols]() mutable {
            Snapshot graph = build_graph(std::move(capture.scan), [&](const SnapshotModule& module) {
                return cache.symbols_of(module, capture.root);
            });
            renumber_sites(graph, stored);
            return Encoded{std::move(summary), store::encode_snapshot(graph), std::move(pin)};
        });
    collect_built(false);
}

HeapLayout Snapshotter::list_heap() {
    ingest::Ingest& ingest = parts_.ingest;
    HeapLayout layout{.cores = ingest.cores(),
                      .recorder_areas = parts_.rings.private_areas(),
                      .recorder_file = parts_.context.recorder_file,
                      .executable = parts_.process.executable,
                      .has_all_blocks = knows_all_blocks(),
                      .is_forked = parts_.process.start == StartKind::kFork,
                      .uses_musl = parts_.rings.control().uses_musl};
    layout.reserve(ingest.live_blocks());
    if (inherited_) {
        if (inherited_sites_.empty()) {
            inherited_sites_ = inherited_->define_sites(ingest.definitions(), parts_.code);
            inherited_pin_ = ingest.pin(inherited_sites_);
        }
        inherited_->add_to(layout, inherited_sites_, ingest);
    }
    const Catalog& catalog = ingest.definitions().catalog();
    ingest.for_each_block([&](const Block& block) {
        const Site& site = catalog[block.site];
        const HeapKind kind = catalog[site.heap].kind;
        if (kind == HeapKind::kAddressSpace) {
            // Only the part of a stack that is in use is a root, and the threads tell which that is.
            if (catalog[site.class_name] == kThreadStackClass) return;
            layout.mappings.push_back(
                {{block.address, block.end()}, catalog[site.class_name] == kAllocatorClass});
        } else if (kind != HeapKind::kManaged) {
            // A garbage collector frees what is lost. Its memory is a root, like any other mapping.
            layout.add(block);
        }
    });
    layout.owners = owners_of_sites(ingest.definitions(), layout.uses_musl);
    layout.python_sites = find_python_sites(catalog);
    return layout;
}

std::shared_ptr<const InheritedHeap> Snapshotter::heap_for_child() {
    if (options_.is_default || !takes_any(parts_.context.options)) return nullptr;
    if (!knows_all_blocks()) return nullptr;
    // A fork is one event. Workers that are forked in a row share one copy.
    const uint64_t events = parts_.ingest.events();
    if (std::exchange(events_at_last_fork_, events) + 1 != events || !for_children_)
        for_children_ = std::make_shared<const InheritedHeap>(list_heap(), parts_.ingest.definitions());
    return for_children_;
}

void Snapshotter::collect_built(bool waits) {
    if (!building_.valid() ||
        (!waits && building_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout))
        return;
    Encoded built = building_.get();
    if (built.summary.trigger == SnapshotTrigger::kPeak) {
        largest_ = std::move(built);
    } else {
        write(std::move(built));
    }
}

void Snapshotter::write(Encoded snapshot) {
    ingest::Ingest& ingest = parts_.ingest;
    // A reader ignores a snapshot whose rows are not in the file.
    if (!has_seen_end_) ingest.flush();
    uint64_t bytes = 0;
    for (const std::string& part : snapshot.parts) bytes += part.size();
    if (!parts_.drain.has_room_for(bytes))
        return fail(snapshot.summary.trigger, "it did not fit in --max-size");
    ingest.write_snapshot(snapshot.summary, std::move(snapshot.parts));
    settle_awaited(snapshot.summary);
}

void Snapshotter::fail(SnapshotTrigger trigger, const std::string& reason) {
    settle_awaited({.trigger = trigger, .failure = reason});
    if (!failures_.insert(reason).second) return;
    parts_.ingest.write_snapshot({.step = parts_.ingest.next_step(),
                                  .time = parts_.clock.now(),
                                  .trigger = trigger,
                                  .failure = reason},
                                 {});
    // A process may well end just as a snapshot falls due.
    if (!options_.is_default && takes_any(parts_.context.options) && reason != kEndedFirst)
        parts_.context.options.warn(fmt::format("no snapshot of process {}: {}", parts_.process.pid, reason));
}

void Snapshotter::finish(const Ending& ending) {
    const bool has_asked = std::exchange(has_seen_end_, true);
    collect_built(true);
    if (largest_) write(*std::exchange(largest_, std::nullopt));

    const ring::SnapshotMailbox& mailbox = parts_.rings.control().snapshots;
    if (options_.is_off && has_taken_awaited_) return;
    if (options_.is_off) return fail(SnapshotTrigger::kExit, "it was recorded with --snapshot none");
    if (parts_.context.options.sample_gap != 0)
        return fail(SnapshotTrigger::kExit,
                    "it was recorded with --sample, and a snapshot needs every block");
    if (has_asked || ending.kind == EndKind::kExec) return;
    if (ending.kind == EndKind::kSignal && options_.at_crash) {
        fail(SnapshotTrigger::kCrash,
             fmt::format(
                 "signal {} ended the program where no handler could run, as a kill or a stack overflow does",
                 ending.status));
    } else if (options_.at_exit && mailbox.wants(SnapshotCause::kExit)) {
        fail(SnapshotTrigger::kExit,
             ending.kind == EndKind::kSignal
                 ? fmt::format("signal {} ended the program before it could exit", ending.status)
             : ending.kind == EndKind::kStopped || ending.kind == EndKind::kDetached
                 ? "the recording ended before the program did"
                 : "the program ended without the C library's exit");
    }
}

}  // namespace memreel::collector
