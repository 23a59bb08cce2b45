// Describes assemblies, types and methods to the collector.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "mono_module/module.hpp"

namespace memreel::mono_module {
namespace {

// The images and classes that have been described. One that drops out is only described again.
class Described {
public:
    // Pairs with add(): the description has a lower ticket than whatever the caller writes next.
    bool contains(const void* pointer) const {
        return std::ranges::any_of(sets_[set_of(pointer)], [=](const auto& way) {
            return way.load(std::memory_order_acquire) == pointer;
        });
    }
    void add(const void* pointer) {
        for (auto& way : sets_[set_of(pointer)]) {
            if ((pointer = way.exchange(pointer, std::memory_order_acq_rel)) == nullptr) break;
        }
    }
    void clear() {
        for (auto& set : sets_) {
            for (auto& way : set) {
                // Reading first leaves untouched pages untouched.
                if (way.load(std::memory_order_relaxed) != nullptr) way.store(nullptr);
            }
        }
    }

private:
    static constexpr int kSetBits = 12;

    static size_t set_of(const void* pointer) {
        return word_of(pointer) * 0x9e3779b97f4a7c15 >> (64 - kSetBits);
    }

    std::array<std::array<std::atomic<const void*>, 8>, 1 << kSetBits> sets_;
};

constinit Described described{};

// A string that Mono has allocated.
using OwnedText = std::unique_ptr<char, decltype([](char* text) { mono.free(text); })>;

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

// False for an array, a pointer or a type variable. The numbers are ECMA-335's element types.
bool is_class(Type* type) {
    constexpr int kString = 0x0e, kValueType = 0x11, kClass = 0x12, kGenericInstance = 0x15;
    constexpr int kNativeInt = 0x18, kNativeUnsigned = 0x19, kObject = 0x1c;
    const int code = mono.type_get_type(type);
    return code <= kString || code == kValueType || code == kClass || code == kGenericInstance ||
           code == kNativeInt || code == kNativeUnsigned || code == kObject;
}

// Describes a generic argument, and returns the word by which the collector knows it.
Word describe_argument(Type* type) {
    if (is_class(type)) {
        Class* klass = mono.class_from_mono_type(type);
        describe_class_once(klass);
        return word_of(klass);
    }
    send(ManagedEvent::kType, {word_of(type), 0, false, 0},
         {"", text_of(OwnedText(mono.type_get_name(type)).get())});
    return word_of(type);
}

// Sends `fields`, the count of generic arguments, the arguments and `texts`. It recurses only as deep as
// Mono did to make the type.
void send_with_arguments(ManagedEvent event, std::initializer_list<Word> fields,
                         const GenericInstance* instance, std::initializer_list<std::string_view> texts) {
    const size_t count = instance == nullptr
                             ? 0
                             : std::min<size_t>(instance->count, ring::kMaxManagedFields - fields.size() - 1);
    const size_t size = fields.size() + 1 + count;
    auto* words = static_cast<Word*>(__builtin_alloca(size * sizeof(Word)));
    Word* out = std::ranges::copy(fields, words).out;
    *out++ = count;
    for (size_t i = 0; i < count; ++i) *out++ = describe_argument(instance->arguments()[i]);
    recorder.event(event, {words, size}, texts);
}

GenericContext readable(const GenericContext* context) {
    return context != nullptr && mono.has_known_layouts ? *context : GenericContext{};
}

void describe_image_once(Image* image) {
    if (described.contains(image)) return;
    Assembly* assembly = mono.image_get_assembly(image);
    const char* name =
        assembly != nullptr ? mono.assembly_name_get_name(mono.assembly_get_name(assembly)) : "";
    send(ManagedEvent::kAssembly, {word_of(image), assembly == nullptr || mono.image_is_dynamic(image) != 0},
         {text_of(name), text_of(mono.image_get_guid(image)), text_of(mono.image_get_filename(image))});
    described.add(image);
}

[[gnu::noinline]] void describe_class(Class* klass) {
    Image* image = mono.class_get_image(klass);
    describe_image_once(image);

    // The name is spelt as in an AOT profile, with no more than the direct parent of a nested class.
    Class* parent = mono.class_get_nesting_type(klass);
    Class* outer = parent != nullptr ? parent : klass;
    const std::string_view parts[] = {text_of(mono.class_get_namespace(outer)), ".",
                                      text_of(mono.class_get_name(outer)), parent != nullptr ? "/" : "",
                                      parent != nullptr ? text_of(mono.class_get_name(klass)) : ""};
    constexpr size_t kMaxPartBytes = 2048;
    size_t size = 0;
    for (const std::string_view part : parts) size += std::min(part.size(), kMaxPartBytes);
    auto* name = static_cast<char*>(__builtin_alloca(size));
    char* out = name;
    for (const std::string_view part : parts)
        out = std::copy_n(part.data(), std::min(part.size(), kMaxPartBytes), out);

    Type* type = mono.class_get_type(klass);
    send_with_arguments(ManagedEvent::kType, {word_of(klass), word_of(image), is_class(type)},
                        readable(mono.class_get_context(klass)).of_class,
                        {{name, size}, text_of(OwnedText(mono.type_get_name(type)).get())});
    described.add(klass);
}

}  // namespace

void describe_class_once(Class* klass) {
    if (!described.contains(klass)) describe_class(klass);
}

void describe_method(Method* method) {
    Class* klass = mono.method_get_class(method);
    describe_class_once(klass);
    Signature* signature = mono.method_signature(method);
    const OwnedText signature_text(signature != nullptr ? mono.signature_full_name(signature) : nullptr);
    const OwnedText full_name(mono.method_full_name(method, 1));
    send_with_arguments(
        ManagedEvent::kMethod,
        {word_of(method), word_of(klass), mono.method_get_token(method),
         signature != nullptr ? mono.signature_get_param_count(signature) : 0},
        readable(mono.method_get_context(method)).of_method,
        {text_of(mono.method_get_name(method)), text_of(signature_text.get()), text_of(full_name.get())});
}

void forget_descriptions() { described.clear(); }

}  // namespace memreel::mono_module
