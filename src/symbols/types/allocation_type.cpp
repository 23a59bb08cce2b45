#include "symbols/types/allocation_type.hpp"

#include <absl/strings/str_split.h>

#include <filesystem>
#include <fstream>
#include <limits>

#include "symbols/types/type_names.hpp"

namespace memreel::symbols {
namespace {

constexpr int kMaxCallsExamined = 40;
// How many of the program's own functions that return raw memory are looked through.
constexpr int kMaxOwnWrappers = 4;
constexpr uint64_t kMaxSourceBytes = 16 << 20;

class TypeGuesser {
public:
    TypeGuesser(ProgramTypes& types, Layouts& layouts, BlockSizes sizes)
        : types_(types), layouts_(layouts), sizes_(sizes) {}

    Layout run(const std::function<std::optional<AllocatingCall>()>& next_call) {
        int own_wrappers = 0;
        for (int examined = 0; examined < kMaxCallsExamined; ++examined) {
            const std::optional<AllocatingCall> next = next_call();
            if (!next) break;
            if (next->is_wrapper) {
                if (!look_at_wrapper(next->call)) break;
                continue;
            }
            if (container_.is_known() || allocated_ != nullptr) break;
            if (const Type* type = type_in_program(*next)) return {type};
            if (!returns_raw_memory(next->call) || ++own_wrappers > kMaxOwnWrappers) break;
        }
        return container_.is_known() ? container_ : Layout{allocated_};
    }

private:
    const Type* pointee(const Type* type) {
        return type != nullptr && type->kind == Type::Kind::kPointer ? types_.defined(type->target) : nullptr;
    }
    bool divides(const Type* type) const {
        return type != nullptr && type->size != 0 && sizes_.divisor % type->size == 0;
    }
    bool is_exact_record(const Type* type) const {
        return divides(type) && type->kind == Type::Kind::kRecord && type->size == sizes_.largest;
    }
    bool returns_raw_memory(const ProgramTypes::Call& call) {
        const Type* target = pointee(call.result);
        return call.result != nullptr && call.result->kind == Type::Kind::kPointer &&
               (target == nullptr || target->size <= 1);
    }

    // `allocator<T>::allocate` and `Box::new` return a T*, and further out `this` is the container.
    // False once there is no more to learn.
    bool look_at_wrapper(const ProgramTypes::Call& call) {
        const Type* result = pointee(call.result);
        if (allocated_ == nullptr && !container_.is_known() && divides(result) && result->size > 1)
            allocated_ = result;
        for (const ProgramTypes::Call::Variable& variable : call.variables) {
            const Type* target = pointee(variable.type);
            if (target == nullptr) continue;
            if (!variable.is_this) {
                // std::function copies a closure that it was passed.
                if (closure_ == nullptr && is_exact_record(target)) closure_ = target;
                continue;
            }
            Layout storage = layouts_.of_storage(*target);
            if (!storage.is_known() || !explains(storage)) continue;
            // Only a facade may replace what is inside it. Any other container holds this one as an element.
            if (container_.is_known() &&
                (storage.element != container_.element || storage.storage != container_.storage))
                return false;
            container_ = storage;
        }
        if (allocated_ == nullptr && !container_.is_known() && is_make_unique(call)) allocated_ = closure_;
        return true;
    }

    bool is_make_unique(const ProgramTypes::Call& call) {
        if (call.result == nullptr || template_name(call.result->name) != "std::unique_ptr") return false;
        closure_ = types_.template_argument(*call.result, 0);
        if (closure_ != nullptr && closure_->kind == Type::Kind::kArray) closure_ = closure_->target;
        return divides(closure_);
    }

    // Whether the blocks can be storage of that container. Adjusts it to which of its blocks they are.
    bool explains(Layout& storage) const {
        const bool has_table = storage.storage == Storage::kNodes || storage.storage == Storage::kChunks;
        if (storage.storage == Storage::kClosure) {
            storage.element = closure_;
            return true;
        }
        if (storage.storage == Storage::kTypedNodes) {
            storage.element = allocated_;
            return allocated_ == nullptr || is_library_type(allocated_->name);
        }
        if (has_table && allocated_ != nullptr && allocated_->kind == Type::Kind::kPointer &&
            (storage.element == nullptr || allocated_->name != storage.element->name)) {
            storage.role = Layout::Role::kTable;
            return true;
        }
        if (storage.storage == Storage::kNodes)
            return allocated_ == nullptr || is_library_type(allocated_->name);
        if (storage.storage == Storage::kSwissTable || storage.element == nullptr)
            return allocated_ == nullptr;
        return divides(storage.element) &&
               (allocated_ == nullptr || allocated_->name == storage.element->name);
    }

    // The evidence, from the strongest: a pointer that is declared on the line of the call, a type that the
    // line names, and the only type of the right size that the function has pointers to.
    const Type* type_in_program(const AllocatingCall& at) {
        const Type* only = nullptr;
        bool is_ambiguous = false;
        const Type* declared = nullptr;
        const auto consider = [&](const Type* type) {
            if (!is_exact_record(type)) return;
            is_ambiguous |= only != nullptr && only->name != type->name;
            only = type;
        };
        for (const ProgramTypes::Call::Variable& variable : at.call.variables) {
            const Type* target = pointee(variable.type);
            if (variable.on_this_line && is_exact_record(target)) return target;
            if (variable.on_this_line && divides(target)) declared = target;
            if (!variable.is_this) consider(target);
        }
        const std::string line = source_line(at);
        for (const std::string& word : std::vector<std::string>(
                 absl::StrSplit(line, absl::ByAnyChar(" \t()[]{}<>*&,;:=+-./!"), absl::SkipEmpty()))) {
            for (const Type* type : types_.records_known_to(at.call, word)) {
                if (is_exact_record(type)) return type;
            }
        }
        if (const Type* made = class_after_new(at, line)) return made;
        if (returns_raw_memory(at.call)) return nullptr;
        if (declared != nullptr) return declared;
        consider(pointee(at.call.result));
        return is_ambiguous ? nullptr : only;
    }

    // GCC leaves a class out of the DWARF if no variable has that type. Then its name is all that can be had.
    const Type* class_after_new(const AllocatingCall& at, std::string_view line) {
        constexpr std::string_view kNew = "new ";
        const size_t keyword = line.find(kNew);
        if (keyword == line.npos || keyword != line.rfind(kNew) || sizes_.divisor != sizes_.largest)
            return nullptr;
        if (keyword != 0 && std::string_view(" \t(,={").find(line[keyword - 1]) == line.npos) return nullptr;
        const std::string_view rest = line.substr(keyword + kNew.size());
        const size_t end = rest.find_first_of(" ({;),[<*");
        if (end == 0 || end == rest.npos || std::string_view("[<* ").find(rest[end]) != rest.npos)
            return nullptr;
        const std::string_view name = rest.substr(0, end);
        // One letter is a template's parameter.
        if (name.size() == 1 || !types_.records_known_to(at.call, unqualified_identifier(name)).empty())
            return nullptr;
        return types_.class_named(SIZE_MAX, name);
    }

    // DWARF does not say what a `new` expression makes, but the source does.
    static std::string source_line(const AllocatingCall& at) {
        std::error_code error;
        if (at.line == 0 || std::filesystem::file_size(at.file, error) > kMaxSourceBytes) return "";
        std::ifstream source{std::string(at.file)};
        for (uint32_t line = 1; line < at.line && source; ++line)
            source.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
        std::string text;
        std::getline(source, text);
        return text.substr(0, text.find("//"));
    }

    ProgramTypes& types_;
    Layouts& layouts_;
    BlockSizes sizes_;
    const Type* allocated_ = nullptr;
    const Type* closure_ = nullptr;
    Layout container_;
};

}  // namespace

Layout allocation_type(ProgramTypes& types, Layouts& layouts, BlockSizes sizes,
                       const std::function<std::optional<AllocatingCall>()>& next_call) {
    return sizes.largest == 0 ? Layout{} : TypeGuesser(types, layouts, sizes).run(next_call);
}

}  // namespace memreel::symbols
