#include "mono_module/mono_api.hpp"

#include <string_view>

namespace memreel::mono_module {

constinit MonoApi mono{};

const char* MonoApi::look_up(void* library, void* (*find_symbol)(void*, const char*)) {
    const auto find = [=]<class Function>(Function*& function, const char* name) {
        void* address = find_symbol(library, name);
        if (address != nullptr) function = reinterpret_cast<Function*>(address);
        return address != nullptr;
    };
#define MEMREEL_FIND(name, ...) \
    if (!find(name, "mono_" #name)) return "mono_" #name;
    MEMREEL_MONO_FUNCTIONS(MEMREEL_FIND)
#undef MEMREEL_FIND
    if (!find(parse_debug_option, "mini_parse_debug_option")) return "mini_parse_debug_option";

    // The public versions of these switch the thread's state first, which costs more than their work.
    find(object_get_size, "mono_object_get_size_internal");
    find(object_get_vtable, "mono_object_get_vtable_internal");
    find(vtable_class, "mono_vtable_class_internal");

    char* version = get_runtime_build_info();
    has_known_layouts = std::string_view(version).starts_with("6.");
    free(version);
    return nullptr;
}

}  // namespace memreel::mono_module
