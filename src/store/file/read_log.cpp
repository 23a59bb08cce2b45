#include <fcntl.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>

#include "base/file.hpp"
#include "store/file/storage.hpp"

namespace memreel::store {
namespace {

using Clock = std::chrono::steady_clock;

int64_t nanoseconds(Clock::duration duration) { return std::chrono::nanoseconds(duration).count(); }

class LoggedStorage final : public Storage {
public:
    explicit LoggedStorage(std::shared_ptr<const Storage> inner) : inner_(std::move(inner)) {}

    ~LoggedStorage() override {
        try {
            std::string text;
            for (const auto& [created, entry] : entries_) text += entry;
            File(path() + ".log", O_WRONLY | O_CREAT | O_TRUNC).write_at(0, text);
        } catch (const std::exception& error) {
            std::fprintf(stderr, "memreel: %s\n", error.what());
        }
    }

    const std::string& path() const override { return inner_->path(); }
    std::span<const SectionEntry> sections() const override { return inner_->sections(); }
    const Tail& tail() const override { return inner_->tail(); }
    std::string read_framing(uint64_t offset, size_t size) const override {
        return inner_->read_framing(offset, size);
    }
    std::unique_ptr<SectionStream> open(const SectionEntry& section) const override {
        return std::make_unique<Stream>(std::static_pointer_cast<const LoggedStorage>(shared_from_this()),
                                        section);
    }

private:
    class Stream final : public SectionStream {
    public:
        Stream(std::shared_ptr<const LoggedStorage> owner, const SectionEntry& section)
            : owner_(std::move(owner)), inner_(owner_->inner_->open(section)), section_(section) {}

        ~Stream() override {
            std::string entry =
                fmt::format("Section: {}, size: {}\nTime: {} + {}\n{}", static_cast<uint32_t>(section_.kind),
                            section_.size(), nanoseconds(created_ - owner_->opened_),
                            nanoseconds(Clock::now() - created_), operations_);
            const std::lock_guard lock(owner_->mutex_);
            owner_->entries_.emplace(created_, std::move(entry));
        }

        std::string read(size_t size) override {
            operations_ += fmt::format("Read: {}\n", size);
            return inner_->read(size);
        }
        void seek(int64_t distance) override {
            operations_ += fmt::format("Seek: {}\n", distance);
            inner_->seek(distance);
        }

    private:
        std::shared_ptr<const LoggedStorage> owner_;
        std::unique_ptr<SectionStream> inner_;
        SectionEntry section_;
        Clock::time_point created_ = Clock::now();
        std::string operations_;
    };

    std::shared_ptr<const Storage> inner_;
    Clock::time_point opened_ = Clock::now();
    mutable std::mutex mutex_;
    mutable std::multimap<Clock::time_point, std::string> entries_;
};

}  // namespace

std::shared_ptr<const Storage> with_read_log(std::shared_ptr<const Storage> storage) {
    return std::make_shared<LoggedStorage>(std::move(storage));
}

}  // namespace memreel::store
