#include "collector/translate/mapping_translator.hpp"

#include "collector/residency/libc_mappings.hpp"

namespace memreel::collector {
namespace {

Range range_of(const RecordView& record) {
    const Range range = Range::sized(record[0], record[1]);
    if (range.empty()) throw_overwritten();
    return range;
}

}  // namespace

using ring::Kind;

void MappingTranslator::translate(const RecordView& record, ThreadState& thread) {
    const StackId stack = thread.stack(record.stack());
    switch (record.kind) {
        case Kind::kMap:
        case Kind::kRemap: return map(record, thread);
        case Kind::kUnmap: return ingest_.unmap(record[0], record[1], stack);
        case Kind::kRemapIntent: thread.remap_intent = ingest_.next_step(); return;
        case Kind::kStackMapped: return map_thread_stack(ingest_, range_of(record), site_of(record, thread));
        case Kind::kStackJoined: return join_thread_stack(ingest_, record[0], thread.remap_intent, stack);
        case Kind::kSegmentAttach: return attach_segment(ingest_, range_of(record), site_of(record, thread));
        case Kind::kSegmentDetach: return detach_segment(ingest_, record[0], stack);
        case Kind::kReserve:
            return ingest_.reserve(record[0], record[1], record.text(2), site_of(record, thread));
        case Kind::kRelease: return ingest_.unreserve(record[0], stack);
        case Kind::kCommit: return ingest_.commit(record[0], record[1], stack);
        case Kind::kDecommit: return ingest_.decommit(record[0], record[1], stack);
        default: throw_overwritten();
    }
}

SiteId MappingTranslator::site_of(const RecordView& record, ThreadState& thread) {
    return thread.site(record.stack(), ingest_.address_space(), ingest_.definitions());
}

void MappingTranslator::map(const RecordView& record, ThreadState& thread) {
    const uint64_t address = record[0];
    const uint64_t size = record[1];
    const ring::Word traits = record[2];
    if (size == 0) throw_overwritten();
    CatalogBuilder& definitions = ingest_.definitions();
    Site site = definitions.catalog()[site_of(record, thread)];
    if ((traits & ring::kMapByAllocator) != 0) site.class_name = definitions.string(kAllocatorClass);
    if (record.kind == Kind::kRemap) {
        ingest_.remap(Range::sized(record[3], record[4]), thread.remap_intent, address, size,
                      definitions.site(site));
    } else {
        ingest_.map(address, size, definitions.site(site));
    }
    if ((traits & ring::kMapExecutable) != 0) managed_.code_was_mapped(Range::sized(address, size));
    if ((traits & ring::kMapAccessible) != 0) ingest_.commit(address, size, site.stack);
}

}  // namespace memreel::collector
