#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <string>

#include "collector/image/lineage.hpp"
#include "collector/launch/handshake.hpp"

namespace memreel::collector {

// Copies of the recorder for programs that cannot read the installed one, as in another root folder.
// ring::Purpose has the protocol. A copy lies among the user's files, which may be about to be listed or
// packed, so it is there only from just before an exec until the loader has mapped it.
class RecorderLoans {
public:
    explicit RecorderLoans(std::string recorder) : recorder_(std::move(recorder)) {}

    // Answers a greeting whose purpose is not to be recorded. Returns why a program will run unrecorded.
    std::optional<UnrecordedProcess> serve(const Greeting& greeting, int connection);
    // The process has greeted the collector, so it no longer needs a file that it has loaded.
    void note_started(uint32_t pid);
    // Removes the files that no image has come for.
    void expire();

private:
    struct Loan {
        Loan(Descriptor in, std::string as) : folder(std::move(in)), name(std::move(as)) {}
        Loan(const Loan&) = delete;
        Loan& operator=(const Loan&) = delete;
        ~Loan();

        Descriptor folder;
        std::string name;
        std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
    };

    void lend(const Greeting& greeting, int connection);
    std::optional<std::string> lend_file(uint32_t pid, std::string_view contents);

    std::string recorder_;
    std::list<Loan> loans_;
};

}  // namespace memreel::collector
