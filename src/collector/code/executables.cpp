#include "collector/code/executables.hpp"

#include <sys/stat.h>

#include "collector/proc.hpp"

namespace memreel::collector {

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

}  // namespace memreel::collector
