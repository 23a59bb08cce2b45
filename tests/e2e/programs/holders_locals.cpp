// Containers that only a stack holds, so that no variable gives their types, and leaks with back pointers.

#include <memreel/memreel.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Document {
    std::string text;
};
struct Parent;
struct Child {
    std::weak_ptr<Parent> parent;
};
struct Parent {
    std::shared_ptr<Child> child = std::make_shared<Child>();
};
struct Handle {
    std::shared_ptr<Parent> parent = std::make_shared<Parent>();
};

std::vector<std::function<void()>> g_callbacks;
void* volatile g_sink;

__attribute__((noinline)) void lose_family() {
    auto* handle = new Handle;
    handle->parent->child->parent = handle->parent;
    g_sink = handle;
}

int main() {
    for (int count = 0; count < 20; ++count) lose_family();
    std::unordered_map<int, Document> by_id;
    std::map<int, std::unique_ptr<Document>> sorted;
    for (int key = 0; key < 100; ++key) {
        by_id[key].text = std::string(499, 'a');
        sorted[key] = std::make_unique<Document>();
        g_callbacks.emplace_back([buffer = std::vector<char>(300)] { g_sink = nullptr; });
    }
    memreel_snapshot("full");
}
