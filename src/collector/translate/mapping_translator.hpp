#pragma once

#include "collector/managed/managed_translator.hpp"
#include "collector/translate/thread_state.hpp"

namespace memreel::collector {

// Translates the records about address space: mmap and its relatives, and the reservations of memreel.h.
class MappingTranslator {
public:
    MappingTranslator(ingest::Ingest& ingest, ManagedTranslator& managed)
        : ingest_(ingest), managed_(managed) {}

    void translate(const RecordView& record, ThreadState& thread);

private:
    SiteId site_of(const RecordView& record, ThreadState& thread);
    void map(const RecordView& record, ThreadState& thread);

    ingest::Ingest& ingest_;
    ManagedTranslator& managed_;
};

}  // namespace memreel::collector
