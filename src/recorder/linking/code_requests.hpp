#pragma once

#include <optional>

#include "recorder/session/mutex.hpp"
#include "ring/code_request.hpp"

namespace memreel::recorder {

class RingWriter;

// The recorder's side of ring/code_request.hpp. Zeroed is valid.
class CodeRequests {
public:
    // Waits for the answer. There is none if the collector has gone or does not respond.
    std::optional<ring::CodeMailbox::Answer> ask(const ring::CodeMailbox::Request& request);

    // To be called whenever the loader allocates. If it has just mapped a library that may not last, this has
    // the collector open the file. JNI loaders and their like delete a library as soon as dlopen returns,
    // long before a stack runs through it.
    void keep_newest_library(RingWriter& ring);

private:
    Mutex mutex_;
    bool has_given_up_ = false;
    // The last entry of the loader's list, when it was last looked at.
    std::atomic<uint64_t> newest_map_;
    std::atomic<uint64_t> kept_map_;  // the same, but only while one dlopen lasts
};

}  // namespace memreel::recorder
