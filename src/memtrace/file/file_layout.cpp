#include "memtrace/file/file_layout.hpp"

#include <array>

namespace memreel::memtrace {
namespace {

constexpr RecordField kHeap{&Event::heap, 8};
constexpr RecordField kShortHeap{&Event::heap, 4};
constexpr RecordField kAddress{&Event::address, 8};
constexpr RecordField kOldAddress{&Event::old_address, 8};
constexpr RecordField kSize{&Event::size, 8};
constexpr RecordField kName{&Event::name, 4};
constexpr RecordField kOrigin{&Event::origin, 8};

constexpr std::array kReserveBody = {kAddress, kSize, kName};
constexpr std::array kReleaseBody = {kAddress, kOrigin};
constexpr std::array kCommitBody = {kAddress, kSize};
constexpr std::array kCreateBody = {kHeap, kName};
constexpr std::array kDestroyBody = {kHeap, kOrigin};
constexpr std::array kCoreBody = {kHeap, kAddress, kSize};
constexpr std::array kAllocateBody = {kShortHeap, kAddress, kSize};
constexpr std::array kReallocateBody = {kShortHeap, kOldAddress, kAddress, kSize, kOrigin};
constexpr std::array kFreeBody = {kShortHeap, kAddress, kOrigin};

}  // namespace

std::span<const RecordField> body_of(uint64_t code, bool names_heap) {
    if (code > index_of(Code::kHeapFree)) return {};
    const size_t first = names_heap ? 0 : 1;
    switch (static_cast<Code>(code)) {
        case Code::kAddressAllocate: return kReserveBody;
        case Code::kAddressFree: return kReleaseBody;
        case Code::kVirtualCommit:
        case Code::kVirtualDecommit: return kCommitBody;
        case Code::kHeapCreate: return kCreateBody;
        case Code::kHeapDestroy: return kDestroyBody;
        case Code::kHeapAddCore:
        case Code::kHeapRemoveCore: return kCoreBody;
        case Code::kHeapAllocate: return std::span(kAllocateBody).subspan(first);
        case Code::kHeapReallocate: return std::span(kReallocateBody).subspan(first);
        case Code::kHeapFree: return std::span(kFreeBody).subspan(first);
        default: return {};
    }
}

size_t record_size(uint64_t code, bool names_heap) {
    size_t size = 0;
    for (const RecordField& field : body_of(code, names_heap)) size += field.bytes;
    return size == 0 ? 0 : sizeof(RecordHeader) + size;
}

}  // namespace memreel::memtrace
