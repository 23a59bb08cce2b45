// The Translator's handling of mmap and its relatives.

#include "collector/translate/translator.hpp"

namespace memreel::collector {

using ring::Kind;

void Translator::translate_mapping(const RecordView& record) {
    Thread& thread = threads_[record.ring];
    const StackId stack = stack_of(record);
    if (record.kind == Kind::kUnmap) return ingest_.unmap(record[0], record[1], stack);
    if (record.kind == Kind::kRemapIntent) {
        thread.remap_intent = ingest_.next_step();
        return;
    }
    if (record[1] == 0) throw_overwritten();
    CatalogBuilder& definitions = ingest_.definitions();
    Site site = definitions.catalog()[site_of(record, ingest_.address_space())];
    if ((record[2] & ring::kMapByAllocator) != 0) site.class_name = definitions.string(kAllocatorClass);
    if (record.kind == Kind::kRemap) {
        ingest_.remap(Range::sized(record[3], record[4]), thread.remap_intent, record[0], record[1],
                      definitions.site(site));
    } else {
        ingest_.map(record[0], record[1], definitions.site(site));
    }
    if ((record[2] & ring::kMapExecutable) != 0) managed_.code_was_mapped(Range::sized(record[0], record[1]));
    if ((record[2] & ring::kMapAccessible) != 0) ingest_.commit(record[0], record[1], stack);
}

}  // namespace memreel::collector
