#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/file.hpp"

namespace memreel::collector {

// Receives the collector's signals through a descriptor, and remembers how the program must find them.
class Signals {
public:
    struct Received {
        int number;
        bool reached_group;  // as Ctrl-C does; then the program has it already
    };

    // Must come before any thread.
    explicit Signals(std::optional<int> also);
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;
    ~Signals();

    int descriptor() const { return descriptor_.get(); }
    std::optional<Received> next();
    // For the child, just before exec.
    void restore() const;

private:
    void start_witness();
    bool witness_has(int number);

    sigset_t mask_before_{};
    struct sigaction child_action_before_ {};
    Descriptor descriptor_;
    Descriptor witness_;
    pid_t witness_pid_ = -1;
};

}  // namespace memreel::collector
