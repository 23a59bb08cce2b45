#include "recorder/unwind/fallbacks/registered_frames.hpp"

#include <algorithm>
#include <span>

#include "recorder/safe_read.hpp"
#include "recorder/session/session.hpp"

namespace memreel::recorder {
namespace {

// The registered functions, by address. Keeping them sorted would take quadratic time for a compiler that
// registers one at a time, so the latest stay unsorted until there are enough of them.
//
// A forked child inherits it, perhaps halfway through a change. That can lose entries but do no harm, since
// nothing that an entry points to is ever loaded directly.
class RegisteredFunctions {
public:
    struct Function {
        uint64_t begin;
        uint64_t entry;  // the address of its FDE
        uint32_t size;   // 0 once it is removed
        bool is_used;
    };

    bool empty() const { return count_ == 0; }

    void add(const Function& function) {
        if (functions_ == nullptr)
            functions_ = static_cast<Function*>(map_private(kCapacity * sizeof(Function)));
        if (functions_ == nullptr) return;
        if (count_ - sorted_ > kMinUnsorted + sorted_ / 16 || (count_ == kCapacity && has_removed_)) sort();
        if (count_ == kCapacity) return;
        functions_[count_] = function;
        ++count_;
    }

    Function* find(uint64_t address) {
        const auto holds = [=](const Function& function) { return address - function.begin < function.size; };
        for (size_t index = count_; index > sorted_; --index) {
            if (holds(functions_[index - 1])) return &functions_[index - 1];
        }
        Function* after =
            std::ranges::upper_bound(functions_, functions_ + sorted_, address, {}, &Function::begin);
        return after != functions_ && holds(after[-1]) ? after - 1 : nullptr;
    }

    void remove(Function& function) {
        function.size = 0;
        has_removed_ = true;
    }

private:
    static constexpr size_t kCapacity = 1 << 18;
    static constexpr size_t kMinUnsorted = 64;

    void sort() {
        Function* end = std::remove_if(functions_, functions_ + count_,
                                       [](const Function& function) { return function.size == 0; });
        std::ranges::sort(functions_, end, {}, &Function::begin);
        count_ = sorted_ = end - functions_;
        has_removed_ = false;
    }

    Function* functions_ = nullptr;
    std::atomic<size_t> count_ = 0;
    size_t sorted_ = 0;
    bool has_removed_ = false;
};

constinit RegisteredFunctions registered_functions;

// Reads the entries of a table while the program is handing it over, and so cannot be freeing it. libgcc
// before version 13 looks at a table only when an exception is thrown, so a program may get away with a
// broken one.
class TableReader {
public:
    // The entry without its length. It is empty at the table's end, and if it cannot be read.
    DwarfReader entry_at(uint64_t address) {
        if (!can_read(address, sizeof(uint32_t))) return {};
        const auto* bytes = reinterpret_cast<const uint8_t*>(address);
        const auto length = DwarfReader(bytes, bytes + sizeof(uint32_t)).fixed<uint32_t>();
        if (length > kMaxEntryBytes || !can_read(address, sizeof length + length)) return {};
        return {bytes + sizeof length, bytes + sizeof length + length};
    }

private:
    static constexpr uint32_t kMaxEntryBytes = 1 << 20;

    bool can_read(uint64_t address, uint64_t bytes) {
        for (uint64_t page = address & -ring::kMinPageBytes; page < address + bytes;
             page += ring::kMinPageBytes) {
            if (page != last_page_ && !is_readable(page)) return false;
            last_page_ = page;
        }
        return address + bytes > address;
    }

    uint64_t last_page_ = 1;
};

template <class Visit>
void for_each_function(const void* table, Visit visit) {
    TableReader entries;
    TableReader commons;
    for (auto address = reinterpret_cast<uint64_t>(table);;) {
        DwarfReader in = entries.entry_at(address);
        if (in.remaining() == 0) return;
        const uint64_t next = reinterpret_cast<uint64_t>(in.position()) + in.remaining();
        if (const auto distance = in.fixed<uint32_t>(); distance != 0) {
            CommonEntry common{};
            DwarfReader common_bytes = commons.entry_at(address + sizeof(uint32_t) - distance);
            if (!common.read(common_bytes)) return;
            const uint64_t begin = in.pointer(common.pointer_encoding);
            const uint64_t size = in.pointer(common.pointer_encoding & 0x0f);
            if (!in.failed() && size != 0 && size <= UINT32_MAX)
                visit(RegisteredFunctions::Function{begin, address, static_cast<uint32_t>(size), false});
            if (address == reinterpret_cast<uint64_t>(table)) return;
        }
        address = next;
    }
}

}  // namespace

void add_registered_frames(const void* table) {
    const MutexLock lock(session.registered_frames_mutex);
    for_each_function(table, [](const auto& function) { registered_functions.add(function); });
}

bool remove_registered_frames(const void* table) {
    const MutexLock lock(session.registered_frames_mutex);
    bool was_used = false;
    for_each_function(table, [&](const auto& function) {
        RegisteredFunctions::Function* known = registered_functions.find(function.begin);
        if (known == nullptr || known->entry != function.entry) return;
        was_used |= known->is_used;
        registered_functions.remove(*known);
    });
    return was_used;
}

bool find_registered_row(uint64_t return_address, CallFrameTable& table) {
    if (registered_functions.empty()) return false;
    const MutexLock lock(session.registered_frames_mutex);
    RegisteredFunctions::Function* function = registered_functions.find(return_address - 1);
    if (function == nullptr) return false;
    function->is_used = true;
    // The program may have freed the table without a word.
    return table.find_in_copy(return_address - 1 - function->begin, function->entry, copy_safely);
}

}  // namespace memreel::recorder
