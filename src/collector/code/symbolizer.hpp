#pragma once

#include <absl/container/flat_hash_map.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "base/file.hpp"
#include "model/catalog.hpp"
#include "store/sections/symbol_batch.hpp"
#include "symbols/dwarf/frame_table.hpp"

namespace memreel::collector {

// Resolves the frames of all images on one thread of low priority. What it learns of a binary serves
// every process that maps it.
class Symbolizer {
public:
    struct Binary;
    struct Request {
        ModuleId module;
        std::shared_ptr<Binary> binary;
        std::vector<std::pair<FrameId, uint64_t>> return_addresses;
    };

    Symbolizer() = default;
    Symbolizer(const Symbolizer&) = delete;
    Symbolizer& operator=(const Symbolizer&) = delete;
    ~Symbolizer();

    // `file` is held, as the program may delete or replace its path. It may be invalid.
    std::shared_ptr<Binary> binary(const Module& module, Descriptor file);
    // It is read on the calling thread, as the program is waiting for it.
    static const symbols::FrameTable& frame_table(Binary& binary);
    // `arrived`, if given, is called once the future is ready.
    std::future<store::SymbolBatch> resolve(std::vector<Request> requests, std::function<void()> arrived);

private:
    struct Job {
        std::packaged_task<store::SymbolBatch()> task;
        std::function<void()> arrived;

        void run();
    };

    void work();

    std::mutex mutex_;
    std::condition_variable changed_;
    std::list<std::shared_ptr<Binary>> recent_;
    std::deque<Job> jobs_;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace memreel::collector
