#pragma once

#include <array>
#include <string_view>

#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// A copy of the recorder, for a program that could not read the installed one: see ring::Purpose.
class LentRecorder {
public:
    // A descriptor would not survive what posix_spawn may be told to do, so only exec may take one.
    void borrow(std::string_view program, bool may_take_descriptor);
    // The program has not been run after all.
    void give_back();

    // For LD_PRELOAD. Empty if there is none to be had.
    std::string_view path() const { return path_.data(); }

    // A list of libraries without the lent one that it may begin with.
    static std::string_view after_lent(std::string_view libraries);
    // For the image that has loaded one, once it has connected. The file is gone by then, and the loader of a
    // child would complain. So this takes it out of that value of LD_PRELOAD, and closes a descriptor.
    static void forget(char* libraries);

private:
    std::array<char, ring::kMaxLentPathBytes> path_{};
    int descriptor_ = -1;
};

}  // namespace memreel::recorder
