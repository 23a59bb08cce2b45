#include "recorder/session/locked_memory.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/sandbox/sandbox.hpp"
#include "recorder/session/session.hpp"

namespace memreel::recorder {
namespace {

struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
};

// Calls `visit` with each mapping of the process. A line of the file begins "BEGIN-END ", in hexadecimal.
template <class Visit>
bool for_each_mapping_of_process(Visit visit) {
    const long file = raw_system_call(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    std::array<char, 512> text;
    std::array<uint64_t, 2> numbers{};
    size_t field = 0;
    long size = 0;
    while ((size = raw_system_call(SYS_read, file, text.data(), text.size())) > 0) {
        for (const char c : std::span(text).first(size)) {
            if (c == '\n') {
                // The vsyscall page is listed too, but is the kernel's.
                if (static_cast<int64_t>(numbers[0]) >= 0) visit(Range{numbers[0], numbers[1]});
                numbers = {};
                field = 0;
            } else if (c == '-' || c == ' ') {
                ++field;
            } else if (field < numbers.size()) {
                numbers[field] = numbers[field] << 4 | (c <= '9' ? c - '0' : c - 'a' + 10);
            }
        }
    }
    raw_system_call(SYS_close, file);
    return size == 0;
}

// In a static program the recorder's code and small variables lie among the program's, and so count as its.
template <class Visit>
void for_each_range_of_recorder(Visit visit) {
    session.for_each_mapping([&](std::span<const std::byte> own) {
        const auto begin = reinterpret_cast<uint64_t>(own.data());
        visit(Range{begin, begin + own.size()});
    });
    if (linkage().is_static) return;
    if (const std::optional<ModuleLocation> library = find_module(recorder_code().begin))
        visit(Range{library->extent.begin, ring::round_up_to_page(library->extent.end)});
}

// The kernel may have joined the recorder's mappings with the program's.
template <class Visit>
bool for_each_range_of_program(Visit visit) {
    return for_each_mapping_of_process([&](Range rest) {
        while (rest.begin < rest.end) {
            Range first_own{rest.end, rest.end};
            for_each_range_of_recorder([&](Range own) {
                if (own.begin < first_own.begin && own.end > rest.begin) first_own = own;
            });
            if (first_own.begin > rest.begin) visit(Range{rest.begin, first_own.begin});
            rest.begin = first_own.end;
        }
    });
}

// The kernel refuses MCL_CURRENT if all mappings together pass the limit. If the program's alone do not,
// they are locked one by one.
long lock_one_by_one(int flags) {
    rlimit limit{};
    uint64_t bytes = 0;
    if (system_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit) != 0 ||
        !for_each_range_of_program([&](Range range) { bytes += range.end - range.begin; }) ||
        bytes > limit.rlim_cur) {
        return -ENOMEM;
    }
    if ((flags & MCL_FUTURE) != 0) raw_system_call(SYS_mlockall, flags & ~MCL_CURRENT);
    // Like mlockall, this ignores what cannot be brought in, such as guard pages.
    for_each_range_of_program([&](Range range) {
        raw_system_call((flags & MCL_ONFAULT) != 0 ? SYS_mlock2 : SYS_mlock, range.begin,
                        range.end - range.begin, MLOCK_ONFAULT);
    });
    return 0;
}

}  // namespace

long lock_programs_memory(int flags) {
    if ((flags & MCL_FUTURE) != 0) new_mappings_are_locked = true;
    const long result = raw_system_call(SYS_mlockall, flags);
    if (result == 0)
        for_each_range_of_recorder(
            [](Range own) { system_call(SYS_munlock, own.begin, own.end - own.begin); });
    return result == -ENOMEM && !is_confined() ? lock_one_by_one(flags) : result;
}

}  // namespace memreel::recorder
