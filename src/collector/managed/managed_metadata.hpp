#pragma once

#include "collector/rings/record_view.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

// Turns the Mono module's descriptions into the trace's ManagedCode, and knows what Mono's pointers mean.
// A pointer that was never described, as in a forked child, means kNone.
class ManagedMetadata {
public:
    explicit ManagedMetadata(ingest::Ingest& ingest)
        : definitions_(ingest.definitions()), code_(ingest.managed_code()) {}

    void describe_assembly(const RecordView& record);
    void describe_type(const RecordView& record);
    void describe_method(const RecordView& record);

    const ManagedCode& code() const { return code_; }
    FunctionId function(uint64_t pointer) const { return look_up(functions_, pointer); }
    StringId class_name(uint64_t pointer);

private:
    template <class Id>
    using ByPointer = absl::flat_hash_map<uint64_t, Id>;

    template <class Id>
    static Id look_up(const ByPointer<Id>& ids, uint64_t pointer) {
        const auto found = ids.find(pointer);
        return found != ids.end() ? found->second : Id{};
    }
    // The count at `field` and the types after it. `field` is moved past them.
    std::vector<TypeId> take_arguments(const RecordView& record, size_t& field) const;

    CatalogBuilder& definitions_;
    ManagedCode& code_;
    ByPointer<AssemblyId> assemblies_;
    ByPointer<TypeId> types_;
    ByPointer<FunctionId> functions_;
    ByPointer<StringId> class_names_;
};

}  // namespace memreel::collector
