#include "cli/top/reader.hpp"

#include <algorithm>

namespace memreel::cli {
namespace {

constexpr std::chrono::seconds kReadingPeriod{1};
// Watching a large trace takes at most a quarter of a processor from the program.
constexpr int kRestPerReading = 3;

}  // namespace

Reader::Reader(OpenStorage open, query::ActivityQuestion question)
    : open_(std::move(open)), question_(std::move(question)), thread_([this] { work(); }) {}

Reader::~Reader() {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Reader::ask(query::ActivityQuestion question) {
    const std::lock_guard lock(mutex_);
    question_ = std::move(question);
    is_asked_ = true;
    changed_.notify_all();
}

Reader::News Reader::take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(news_, {});
}

Reader::News Reader::read(const query::ActivityQuestion& question) {
    const auto goes_on = [this](double) {
        const std::lock_guard lock(mutex_);
        return !is_closing_;
    };
    try {
        auto trace = std::make_shared<const store::Trace>(open_());
        return {Reading{trace, question, watcher_.look(*trace, question, goes_on)}};
    } catch (const std::exception& error) {
        return {std::nullopt, error.what()};
    }
}

void Reader::work() {
    std::unique_lock lock(mutex_);
    while (!is_closing_) {
        const query::ActivityQuestion question = question_;
        is_asked_ = false;
        lock.unlock();
        const auto began = std::chrono::steady_clock::now();
        News news = read(question);
        const auto took = std::chrono::steady_clock::now() - began;
        const bool is_final = news.reading && !news.reading->trace->storage().tail().has_writer;
        lock.lock();

        news_ = std::move(news);
        const auto is_wanted = [&] { return is_asked_ || is_closing_; };
        if (is_final) {
            changed_.wait(lock, is_wanted);
        } else {
            changed_.wait_for(lock, std::max(kReadingPeriod - took, kRestPerReading * took), is_wanted);
        }
    }
}

}  // namespace memreel::cli
