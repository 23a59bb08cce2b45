#include "symbols/types/layout.hpp"

#include <algorithm>
#include <array>

#include "symbols/types/type_names.hpp"

namespace memreel::symbols {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxDescentDepth = 64;
constexpr size_t kMaxAlternatives = 32;
constexpr uint32_t kControlBlockBytes = 16;   // a vtable pointer and two counts
constexpr uint32_t kLibcxxControlBytes = 24;  // the same with wider counts
constexpr uint64_t kMaxHeaderBytes = 128;

// The members through which containers reach a table of pointers, and those that only mark a position.
constexpr std::array kTableMembers = {"_M_buckets"sv, "_M_map"sv, "_M_node"sv, "__bucket_list_"sv,
                                      "__map_"sv};
constexpr std::array kEndMembers = {"_M_finish"sv, "_M_end_of_storage"sv, "_M_last"sv,
                                    "__end_"sv,    "__end_cap_"sv,        "__cap_"sv};
constexpr std::array kControlMembers = {"_M_refcount"sv, "__cntrl_"sv};
constexpr std::array kKeyMembers = {"first"sv, "__0"sv, "keys"sv};

bool is_one_of(std::string_view name, const auto& names) {
    return std::ranges::find(names, name) != names.end();
}

bool is_closure(const Type& type) {
    const std::string_view last = unqualified_identifier(type.name);
    return last.empty() || last.starts_with("{closure") || last.starts_with("{async");
}

// A struct that ends in an array of at most one element is followed by more of those, and not by its like.
// One whose members have not been read yet may be such a struct.
bool is_flexible(const Type& type) {
    if (type.kind != Type::Kind::kRecord || !type.members) return type.kind == Type::Kind::kRecord;
    const Type* last = type.members->empty() ? nullptr : type.members->back().type;
    return last != nullptr && last->kind == Type::Kind::kArray && last->size <= last->target->size;
}

// The same place in the first element of each array on the way, as far as members have been read.
uint64_t in_first_array_element(const Type& type, uint64_t offset, int depth) {
    if (depth > kMaxDescentDepth) return offset;
    if (type.kind == Type::Kind::kArray)
        return type.target->size == 0
                   ? 0
                   : in_first_array_element(*type.target, offset % type.target->size, depth + 1);
    if (!type.members) return offset;
    auto member = std::ranges::upper_bound(*type.members, offset, {}, &Member::offset);
    if (member == type.members->begin()) return offset;
    --member;
    const bool is_in_union =
        member != type.members->begin() && member[-1].offset + member[-1].type->size > member->offset + 1;
    const bool is_inside = offset - member->offset < member->type->size ||
                           (member + 1 == type.members->end() && is_flexible(type));
    return is_in_union || !is_inside
               ? offset
               : member->offset + in_first_array_element(*member->type, offset - member->offset, depth + 1);
}

}  // namespace

struct Layouts::LibraryType {
    enum Role : uint8_t {
        kContainer,  // has `storage`
        kFacade,     // gives its name to the container inside it
        kShared,
        kBorrowing,
        kBuffer,   // bytes in which its argument is constructed
        kCounted,  // counts, and then its argument: the block of an Rc
    };

    std::string_view name;
    Role role;
    Storage storage = Storage::kNone;
    uint8_t element = 0;  // which template argument
    uint8_t header = 0;   // the bytes of links in a node
};

// What the way from a block's element down to one word has passed.
struct Layouts::Descent {
    std::string member;
    const Type* facade = nullptr;
    Layout storage;  // of the container that the word is part of
    Pointer::Kind kind{};
    bool in_table = false;
    bool in_control = false;
    bool in_entry = false;  // nothing has been named since the entry of a map, whose key is called `keys`
    int depth = 0;
};

const Layouts::LibraryType* Layouts::library_type(const Type& type) {
    using enum LibraryType::Role;
    static constexpr auto kKnown = std::to_array<LibraryType>({
        {"std::vector", kContainer, Storage::kArray},
        {"std::basic_string", kContainer, Storage::kArray},
        {"std::deque", kContainer, Storage::kChunks},
        {"std::list", kContainer, Storage::kNodes, 0, 16},
        {"std::forward_list", kContainer, Storage::kNodes, 0, 8},
        {"std::_Rb_tree", kContainer, Storage::kNodes, 1, 32},
        {"std::__tree", kContainer, Storage::kNodes, 0, 32},
        {"std::_Hashtable", kContainer, Storage::kNodes, 1, 8},
        {"std::__hash_table", kContainer, Storage::kNodes, 0, 16},
        {"std::function", kContainer, Storage::kClosure},
        {"std::any", kContainer, Storage::kClosure},
        {"alloc::vec::Vec", kContainer, Storage::kArray},
        {"alloc::collections::vec_deque::VecDeque", kContainer, Storage::kArray},
        {"alloc::collections::btree::map::BTreeMap", kContainer, Storage::kTypedNodes},
        {"alloc::collections::linked_list::LinkedList", kContainer, Storage::kTypedNodes},
        {"hashbrown::raw::RawTable", kContainer, Storage::kSwissTable},
        {"std::map", kFacade},
        {"std::multimap", kFacade},
        {"std::set", kFacade},
        {"std::multiset", kFacade},
        {"std::unordered_map", kFacade},
        {"std::unordered_multimap", kFacade},
        {"std::unordered_set", kFacade},
        {"std::unordered_multiset", kFacade},
        {"std::queue", kFacade},
        {"std::priority_queue", kFacade},
        {"std::stack", kFacade},
        {"alloc::string::String", kFacade},
        {"alloc::collections::binary_heap::BinaryHeap", kFacade},
        {"alloc::collections::btree::set::BTreeSet", kFacade},
        {"std::collections::hash::map::HashMap", kFacade},
        {"std::collections::hash::set::HashSet", kFacade},
        {"hashbrown::map::HashMap", kFacade},
        {"hashbrown::set::HashSet", kFacade},
        {"std::path::PathBuf", kFacade},
        {"std::shared_ptr", kShared},
        {"std::weak_ptr", kBorrowing},
        {"std::basic_string_view", kBorrowing},
        {"std::span", kBorrowing},
        {"std::_List_iterator", kBorrowing},
        {"std::_List_const_iterator", kBorrowing},
        {"std::_Rb_tree_iterator", kBorrowing},
        {"std::_Rb_tree_const_iterator", kBorrowing},
        {"std::__detail::_Node_iterator", kBorrowing},
        {"std::__list_iterator", kBorrowing},
        {"std::__tree_iterator", kBorrowing},
        {"__gnu_cxx::__normal_iterator", kBorrowing},
        {"alloc::rc::Weak", kBorrowing},
        {"alloc::sync::Weak", kBorrowing},
        {"__gnu_cxx::__aligned_membuf", kBuffer},
        {"__gnu_cxx::__aligned_buffer", kBuffer},
        {"alloc::rc::RcInner", kCounted},
        {"alloc::rc::RcBox", kCounted},
        {"alloc::sync::ArcInner", kCounted},
        {"core::cell::RefCell", kCounted},
    });
    const auto [entry, is_new] = library_types_.try_emplace(&type, nullptr);
    if (is_new && type.kind == Type::Kind::kRecord && is_library_type(type.name)) {
        const auto known = std::ranges::find(kKnown, template_name(type.name), &LibraryType::name);
        if (known != kKnown.end()) entry->second = &*known;
    }
    return entry->second;
}

uint64_t Layouts::first_equivalent(const Layout& layout, uint64_t offset) {
    if (layout.role == Layout::Role::kTable) return 0;
    if (offset < layout.start) return offset;
    if (layout.element == nullptr) return layout.start;
    const Type& element = *layout.element;
    if (element.size == 0 && element.kind != Type::Kind::kArray) return layout.start;
    offset -= layout.start;
    const bool repeats = layout.role == Layout::Role::kElements ||
                         (layout.role == Layout::Role::kObjects && !is_flexible(element));
    if (repeats && element.size != 0 && offset >= element.size) offset %= element.size;
    // Few offsets are this large, unless they are in an array.
    constexpr uint64_t kFar = 256;
    return layout.start + (offset < kFar ? offset : in_first_array_element(element, offset, 0));
}

std::vector<Pointer> Layouts::pointers_at(const Layout& layout, uint64_t offset) {
    using enum Layout::Role;
    last_member_.clear();
    const auto internal = [&](Layout::Role role) {
        Layout target = layout;
        target.role = role;
        return std::vector<Pointer>{{"", target, Pointer::Kind::kInternal}};
    };
    if (layout.role == kTable) return internal(layout.storage == Storage::kChunks ? kElements : kNode);
    if (layout.role == kControlBlock) return {{"", {layout.element}, Pointer::Kind::kInternal}};
    if (layout.role == kNode && offset < layout.start) return internal(kNode);
    if (layout.element == nullptr || offset < layout.start) return {};
    const bool has_typed_nodes = layout.storage == Storage::kTypedNodes;
    // The inner nodes of a B-tree are leaves with links appended.
    if (has_typed_nodes && offset >= layout.element->size) return internal(kNode);

    types_.members(*layout.element);
    std::vector<Pointer> found;
    const bool is_entry = layout.role == kNode || layout.storage == Storage::kSwissTable;
    const bool is_map = is_entry && (template_name(layout.container->name).ends_with("map") ||
                                     template_name(layout.container->name).ends_with("Map") ||
                                     layout.storage == Storage::kSwissTable);
    descend(*layout.element, first_equivalent(layout, offset) - layout.start, {.in_entry = is_map}, found);
    if (has_typed_nodes) {
        const std::string node = template_name(layout.element->name);
        for (const Pointer& pointer : found) {
            const Type* target = pointer.target.element;
            if (target != nullptr && pointer.target.container == nullptr &&
                (template_name(target->name) == node ||
                 template_name(target->name).ends_with("::InternalNode")))
                return internal(kNode);
        }
    }
    return found;
}

std::string Layouts::member_at(const Layout& layout, uint64_t offset) {
    pointers_at(layout, offset);
    return last_member_;
}

void Layouts::descend(const Type& type, uint64_t offset, Descent descent, std::vector<Pointer>& found) {
    if (++descent.depth > kMaxDescentDepth || found.size() >= kMaxAlternatives) return;
    last_member_ = descent.member;
    switch (type.kind) {
        case Type::Kind::kScalar: return;
        case Type::Kind::kPointer:
            if (offset == 0) found.push_back(pointer_of(type, descent));
            return;
        case Type::Kind::kArray:
            if (type.target->size != 0)
                descend(*type.target, offset % type.target->size, std::move(descent), found);
            return;
        case Type::Kind::kRecord: return descend_record(type, offset, std::move(descent), found);
    }
}

void Layouts::descend_record(const Type& record, uint64_t offset, Descent descent,
                             std::vector<Pointer>& found) {
    const bool in_container = descent.storage.container != nullptr;
    if (const LibraryType* known = in_container ? nullptr : library_type(record)) {
        if (known->role == LibraryType::kFacade && descent.facade == nullptr) descent.facade = &record;
        if (known->role == LibraryType::kShared) descent.kind = Pointer::Kind::kShared;
        if (known->role == LibraryType::kBorrowing) descent.kind = Pointer::Kind::kBorrowed;
        if (known->role == LibraryType::kBuffer) {
            if (const Type* inside = types_.template_argument(record, 0))
                descend(*inside, offset, descent, found);
            return;
        }
        if (known->role == LibraryType::kContainer) {
            descent.storage =
                storage_of(descent.facade != nullptr ? *descent.facade : record, record, *known);
            // These keep pointers in raw bytes, or are only declared, as Clang does with std::string.
            if (known->storage == Storage::kClosure || record.size == 0)
                return found.push_back({descent.member, descent.storage});
        }
    }
    const std::span<const Member> members = types_.members(record);
    const bool is_closure_type = is_closure(record);
    const bool is_tuple = record.name.starts_with('(');
    const bool is_pair = template_name(record.name) == "std::pair";
    const bool is_slice = members.size() == 2 &&
                          (members[0].name == "data_ptr" || members[0].name == "pointer") &&
                          (members[1].name == "length" || members[1].name == "vtable");
    const bool hides_names = is_slice ||
                             (is_library_type(record.name) && !is_pair && !record.name.ends_with('}') &&
                              record.name.find("::<lambda") == std::string::npos) ||
                             descent.storage.container != nullptr || descent.kind != Pointer::Kind::kPlain;
    for (size_t index = 0; index < members.size() && members[index].offset <= offset; ++index) {
        const Member& member = members[index];
        // A member of unknown size, and an array at the end, reach as far as they can.
        const bool is_last = index + 1 == members.size();
        const bool is_open =
            member.type->size == 0
                ? member.type->die.addr == nullptr || member.type->kind == Type::Kind::kArray
                : is_last && member.type->kind == Type::Kind::kArray && offset >= record.size;
        const bool covers = is_open ? is_last || offset < members[index + 1].offset
                                    : offset - member.offset < member.type->size;
        if (!covers) continue;

        Descent inner = descent;
        std::string_view name = member.name;
        inner.in_table |= is_one_of(name, kTableMembers) && descent.storage.storage != Storage::kNone &&
                          (name != "_M_node" || descent.storage.storage == Storage::kChunks);
        inner.in_control |= is_one_of(name, kControlMembers);
        if (descent.storage.container != nullptr && is_one_of(name, kEndMembers) &&
            (descent.storage.storage == Storage::kArray || descent.storage.storage == Storage::kChunks)) {
            inner.kind = Pointer::Kind::kBorrowed;
        }
        if (descent.in_entry && (is_pair || is_tuple || name == "keys" || name == "vals")) {
            name = is_one_of(name, kKeyMembers) ? "keys" : "";
            inner.in_entry = member.name.empty();
        } else if (hides_names || (name == "__0" && members.size() == 1)) {
            name = "";
        } else if (name.starts_with("__") &&
                   (is_closure_type || name.find_first_not_of("0123456789", 2) == name.npos)) {
            // GCC's captures, and the fields of Rust's tuples.
            name.remove_prefix(2);
        }
        if (!name.empty()) {
            (inner.member += inner.member.empty() ? "" : ".") += name;
            inner.in_entry = false;
        }
        descend(*member.type, offset - member.offset, std::move(inner), found);
    }
}

Pointer Layouts::pointer_of(const Type& pointer, const Descent& descent) {
    Pointer result{descent.member, descent.storage, descent.kind};
    if (descent.storage.container == nullptr) {
        if (descent.in_control) {
            result.target.role = Layout::Role::kControlBlock;
        } else if (pointer.target != nullptr && !pointer.target->name.starts_with("dyn ")) {
            result.target.element = types_.defined(pointer.target);
        }
    } else if (descent.in_table) {
        result.target.role = Layout::Role::kTable;
    } else if (descent.storage.storage == Storage::kTypedNodes) {
        result.target.element = pointer.target;
    }
    return result;
}

Layout Layouts::storage_of(const Type& container, const Type& core, const LibraryType& known) {
    Layout layout{.container = &container, .storage = known.storage, .role = Layout::Role::kElements};
    if (known.storage == Storage::kClosure) return layout;
    if (known.storage != Storage::kTypedNodes) layout.element = types_.template_argument(core, known.element);
    if (known.storage == Storage::kNodes || known.storage == Storage::kTypedNodes)
        layout.role = Layout::Role::kNode;
    if (known.storage == Storage::kNodes) {
        const uint64_t alignment = layout.element != nullptr ? types_.alignment(*layout.element) : 1;
        layout.start = static_cast<uint32_t>((known.header + alignment - 1) / alignment * alignment);
    }
    return layout;
}

const Type* Layouts::find_core(const Type& type, int depth) {
    const LibraryType* known = library_type(type);
    if (known != nullptr && known->role == LibraryType::kContainer) return &type;
    if (depth > 4 || !is_library_type(type.name)) return nullptr;
    for (const Member& member : types_.members(type)) {
        if (const Type* core = find_core(*member.type, depth + 1)) return core;
    }
    return nullptr;
}

Layout Layouts::of_storage(const Type& container) {
    const LibraryType* known = library_type(container);
    if (known == nullptr || (known->role != LibraryType::kContainer && known->role != LibraryType::kFacade))
        return {};
    const Type* core = find_core(container, 0);
    return core != nullptr ? storage_of(container, *core, *library_type(*core)) : Layout{};
}

Fit Layouts::fit(Layout& layout, Pointer::Kind kind, uint64_t offset, uint64_t size) {
    const uint64_t element = layout.element != nullptr ? layout.element->size : 0;
    if (layout.role == Layout::Role::kTable || layout.role == Layout::Role::kControlBlock) return Fit::kExact;
    if (layout.role == Layout::Role::kNode)
        return offset == 0 && size >= layout.start + element ? Fit::kExact : Fit::kNone;
    if (layout.storage == Storage::kSwissTable) {
        if (element != 0) layout.start = static_cast<uint32_t>(offset % element);
        return offset != 0 ? Fit::kExact : Fit::kNone;
    }
    if (layout.container != nullptr) {
        const bool enters_well = offset == 0 || layout.storage == Storage::kChunks;
        return enters_well && (element == 0 || size % element == 0) ? Fit::kExact : Fit::kNone;
    }
    if (layout.element == nullptr || offset > kMaxHeaderBytes || offset + element > size) return Fit::kNone;
    layout.start = static_cast<uint32_t>(offset);
    if (offset != 0) return kind == Pointer::Kind::kShared ? Fit::kExact : Fit::kLoose;
    if (layout.element->kind != Type::Kind::kRecord)
        return element != 0 && size % element == 0 ? Fit::kExact : Fit::kNone;
    return element == size ? Fit::kExact : Fit::kLoose;
}

Layout Layouts::of_class(size_t module, std::string_view name) {
    const std::string generic = template_name(name);
    const bool is_libcxx = generic == "std::__shared_ptr_emplace";
    const bool in_place = is_libcxx || generic == "std::_Sp_counted_ptr_inplace";
    if (!in_place && generic != "std::_Sp_counted_ptr" && generic != "std::_Sp_counted_deleter" &&
        generic != "std::__shared_ptr_pointer") {
        return {types_.class_named(module, name)};
    }
    const std::vector<std::string_view> arguments = template_arguments(name);
    if (arguments.empty()) return {};
    std::string_view object = arguments.front();
    if (!in_place && object.ends_with('*')) object.remove_suffix(1);
    if (object.ends_with(" const")) object.remove_suffix(6);
    Layout layout{types_.class_named(module, object)};
    if (in_place) {
        const uint64_t alignment = types_.alignment(*layout.element);
        const uint64_t counts = is_libcxx ? kLibcxxControlBytes : kControlBlockBytes;
        layout.start = static_cast<uint32_t>((counts + alignment - 1) / alignment * alignment);
    } else {
        layout.role = Layout::Role::kControlBlock;
    }
    return layout;
}

std::string Layouts::name_of(const Layout& layout) {
    if (layout.container != nullptr) return short_type_name(layout.container->name);
    const Type* type = layout.element;
    if (type == nullptr) return "";
    for (int depth = 0; depth < 2; ++depth) {
        const LibraryType* known = library_type(*type);
        const Type* inside = known != nullptr && known->role == LibraryType::kCounted
                                 ? types_.template_argument(*type, 0)
                                 : nullptr;
        if (inside != nullptr) type = inside;
    }
    if (type->name.empty()) return "";
    const bool is_many =
        type == layout.element && (type->kind == Type::Kind::kScalar || type->kind == Type::Kind::kPointer);
    return short_type_name(type->name) + (is_many ? "[]" : "");
}

}  // namespace memreel::symbols
