#pragma once

#include <map>
#include <string>
#include <vector>

#include "collector/launch/signals.hpp"

namespace memreel::collector {

// The file that a command names, searched for as a shell would.
std::string find_program(const std::string& name);

struct Launched {
    pid_t pid = -1;
    int error = 0;  // of exec
};

// Starts the program with the caller's descriptors and limits, and with `variables` added to its environment.
Launched launch(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                const Signals& signals);

// The descriptors that the process was started with.
class InheritedDescriptors {
public:
    // Also fills gaps among 0, 1 and 2, so that no file of the collector's is taken for its stderr.
    InheritedDescriptors();
    // All but stderr: whoever reads a pipe of the program's must see its end when the program closes it.
    void close() const;

private:
    std::vector<int> numbers_;
};

}  // namespace memreel::collector
