#include "recorder/session/channel/lent_recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "recorder/session/channel/connection.hpp"
#include "recorder/session/session.hpp"

namespace memreel::recorder {

using ring::Purpose;

constexpr std::string_view kDescriptorPrefix = ring::kLentDescriptorPrefix;

void LentRecorder::borrow(std::string_view program, bool may_take_descriptor) {
    const bool has_proc = may_take_descriptor && check_access(kDescriptorPrefix.data(), F_OK) == 0;
    const Conversation collector(
        {.purpose = has_proc ? Purpose::kBorrowFileOrDescriptor : Purpose::kBorrowFile}, program,
        Session::bell());
    descriptor_ = collector.receive({path_.data(), path_.size() - 1}, Conversation::AtExec::kKeep);
    if (descriptor_ >= 0)
        std::to_chars(std::ranges::copy(kDescriptorPrefix, path_.data()).out, &path_.back(), descriptor_);
    if (!path().empty() && check_access(path_.data(), R_OK) != 0) give_back();
}

void LentRecorder::give_back() {
    if (descriptor_ >= 0) {
        system_call(SYS_close, std::exchange(descriptor_, -1));
    } else if (!path().empty()) {
        // The collector hangs up once the file is gone.
        char byte = 0;
        Conversation({.purpose = Purpose::kGiveBack}, path(), Session::bell()).receive({&byte, 1});
    }
    path_[0] = '\0';
}

std::string_view LentRecorder::after_lent(std::string_view libraries) {
    const std::string_view first(libraries.begin(), std::ranges::find(libraries, ':'));
    if (first.starts_with(kDescriptorPrefix) || first.ends_with(ring::kLentFileSuffix))
        libraries.remove_prefix(std::min(first.size() + 1, libraries.size()));
    return libraries;
}

void LentRecorder::forget(char* libraries) {
    const std::string_view all = libraries;
    const std::string_view rest = after_lent(all);
    if (rest.size() == all.size()) return;
    if (all.starts_with(kDescriptorPrefix)) {
        int descriptor = 0;
        for (const char* digit = libraries + kDescriptorPrefix.size(); *digit >= '0' && *digit <= '9';
             ++digit)
            descriptor = 10 * descriptor + *digit - '0';
        system_call(SYS_close, descriptor);
    }
    std::fill(std::ranges::copy(rest, libraries).out, libraries + all.size(), '\0');
}

}  // namespace memreel::recorder
