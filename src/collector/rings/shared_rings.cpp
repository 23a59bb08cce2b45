#include "collector/rings/shared_rings.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/error.hpp"

namespace memreel::collector {
namespace {

// The limit on the size of files holds for a memfd too.
ring::Geometry largest_geometry() {
    ring::Geometry geometry{.large_ring_bytes = 2 << 20, .large_rings = 8, .max_rings = 1 << 15};
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (geometry.offset_of(64) > limit.rlim_cur) geometry.large_ring_bytes = ring::kSmallRingBytes;
    while (geometry.max_rings > 1 && geometry.offset_of(geometry.max_rings) > limit.rlim_cur) {
        geometry.max_rings /= 2;
    }
    return geometry;
}

// Sealed, so that the program cannot shrink it under the collector.
Descriptor sealed_memory(size_t bytes) {
    Descriptor memory(memfd_create(ring::kMemoryName, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!memory || ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0 ||
        fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        throw errno_error("cannot create shared memory");
    }
    return memory;
}

}  // namespace

Mapping::Mapping(int descriptor, size_t offset, size_t bytes)
    : address_(
          mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, static_cast<off_t>(offset))),
      bytes_(bytes) {
    if (address_ == MAP_FAILED) throw errno_error("cannot map shared memory");
}

Mapping::~Mapping() { munmap(address_, bytes_); }

SharedRings::SharedRings(uint64_t image, const ring::Options& options)
    : geometry_(largest_geometry()),
      memory_(sealed_memory(geometry_.offset_of(geometry_.max_rings))),
      control_(memory_.get(), 0, ring::kPageBytes) {
    new (control_.address()) ring::Control{.geometry = geometry_, .options = options, .image = image};
}

ring::RingHeader& SharedRings::map_ring() {
    const size_t index = rings_.size();
    if (index == geometry_.max_rings) throw Error("the program has overwritten the recorder's memory");
    rings_.emplace_back(memory_.get(), geometry_.offset_of(index), geometry_.mapped_bytes(index));
    return *static_cast<ring::RingHeader*>(rings_.back().address());
}

std::vector<Range> SharedRings::private_areas() const {
    std::vector<Range> areas;
    const auto add = [&](const ring::Area& area) { areas.push_back(Range::sized(area.address, area.bytes)); };
    add(control().session_area);
    for (const Mapping& ring : rings_) {
        add(static_cast<ring::RingHeader*>(ring.address())->thread_area);
        add(static_cast<ring::RingHeader*>(ring.address())->table_area);
    }
    return areas;
}

// Never unlocked: that would follow pointers which the program can overwrite.
void SharedRings::claim() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&control().collector, &attributes);
    pthread_mutex_lock(&control().collector);
}

void SharedRings::stop() {
    control().stopped = true;
    rings_.clear();
    memory_ = {};
}

void SharedRings::sleep(int milliseconds) const {
    auto quiet = ring::Doorbell::kQuiet;
    if (!control().doorbell.compare_exchange_strong(quiet, ring::Doorbell::kCollectorAsleep)) return;
    const timespec timeout{milliseconds / 1000, milliseconds % 1000 * 1'000'000L};
    syscall(SYS_futex, &control().doorbell, FUTEX_WAIT, ring::Doorbell::kCollectorAsleep, &timeout);
}

void SharedRings::ring_doorbell() const {
    if (control().doorbell.exchange(ring::Doorbell::kRung) != ring::Doorbell::kQuiet) {
        wake_futex(&control().doorbell);
    }
}

void SharedRings::watch_for_peak(uint32_t limit, uint32_t usual_block) const {
    ring::PeakWatch& peak = control().peak;
    uint32_t seen = peak.limit;
    // Each write takes the cache line from the program.
    if (seen == limit || seen == ring::PeakWatch::kAsked) return;
    peak.usual_block = usual_block;
    peak.limit.compare_exchange_strong(seen, limit);
}

void SharedRings::release_peak_waiters() const {
    ring::PeakWatch& peak = control().peak;
    if (peak.limit.exchange(ring::PeakWatch::kOff) == ring::PeakWatch::kAsked) wake_futex(&peak.limit);
}

void SharedRings::let_end(uint32_t request) const {
    if (control().samples_taken.exchange(request) != request) wake_futex(&control().samples_taken);
}

void wake_futex(void* word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX); }

}  // namespace memreel::collector
