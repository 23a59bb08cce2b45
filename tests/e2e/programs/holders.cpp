// A server with a cache, a leak and a cycle, and one of each way in which C++ holds memory.
// With an argument, it puts that many more payloads in the cache after the snapshot "warm".

#include <memreel/memreel.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "holders_engine.hpp"

#define APART __attribute__((noinline))

struct Payload {
    std::vector<char> data = std::vector<char>(1000);
};
struct Job {
    std::shared_ptr<Payload> input;
    long priority[4];
};
struct Session {
    std::shared_ptr<Payload> greeting;
    std::function<void()> on_close;
};
struct Index {
    long version = 0;
    std::map<int, int> pages;
};
struct Item {
    char text[200];
};
struct Shape {
    virtual ~Shape() = default;
};
struct Named {
    std::string name = std::string(299, 'n');
};
struct Mesh : Shape, Named {
    std::unique_ptr<float[]> vertices{new float[500]};
};
struct Folder {
    std::vector<std::unique_ptr<Folder>> folders;
};

struct Server {
    std::unordered_map<int, std::shared_ptr<Payload>> cache;
    std::map<std::string, std::unique_ptr<Item>> by_name;
    std::list<Named> names;
    std::forward_list<Item*> spare;
    std::deque<std::unique_ptr<Item>> backlog;
    std::vector<std::unique_ptr<Shape>> shapes;
    struct {
        std::array<std::unique_ptr<Item>, 3> slots;
        std::optional<std::string> title;
    } config;
    std::variant<int, std::unique_ptr<Item>, std::unique_ptr<Folder>> choice;
    std::vector<std::shared_ptr<Item>> recent;
    std::set<std::shared_ptr<Item>> pinned;
    std::unique_ptr<Folder> tree;
    Engine* engine = nullptr;
};

Server* g_server;
thread_local std::vector<int>* t_scratch;
Item* g_first;
Item* g_second;
void* volatile g_sink;

APART std::shared_ptr<Payload> parse() { return std::make_shared<Payload>(); }

APART void lose_job() { g_sink = new Job{parse(), {}}; }

APART void open_session() {
    auto session = std::make_shared<Session>();
    session->greeting = parse();
    session->on_close = [session] { g_sink = session.get(); };
}

APART void lose_index() {
    auto* index = new Index;
    for (int page = 0; page < 10; ++page) index->pages[page] = page;
    g_sink = index;
}

APART std::unique_ptr<Folder> grow(int depth) {
    auto folder = std::make_unique<Folder>();
    folder->folders.reserve(depth > 0 ? 2 : 0);
    for (int child = 0; child < 2 && depth > 0; ++child) folder->folders.push_back(grow(depth - 1));
    return folder;
}

APART void fill(Server& server) {
    for (int key = 0; key < 600; ++key) server.cache[key] = parse();
    for (int index = 0; index < 100; ++index) {
        server.by_name[std::string(40, 'k') + std::to_string(index)] = std::make_unique<Item>();
        server.names.emplace_back();
        server.spare.push_front(new Item);
        server.backlog.push_back(std::make_unique<Item>());
        server.shapes.push_back(std::make_unique<Mesh>());
        server.pinned.insert(server.recent.emplace_back(std::make_shared<Item>()));
    }
    for (auto& slot : server.config.slots) slot = std::make_unique<Item>();
    server.config.title = std::string(99, 't');
    server.choice = std::make_unique<Item>();
    server.tree = grow(6);
    server.engine = start_engine();
}

APART void run(int more) {
    fill(*(g_server = new Server));
    t_scratch = new std::vector<int>(5000);
    g_first = g_second = new Item;
    for (int count = 0; count < 100; ++count) lose_job();
    for (int count = 0; count < 200; ++count) open_session();
    lose_index();
    if (more > 0) memreel_snapshot("warm");
    for (int key = 0; key < more; ++key) g_server->cache[1000 + key] = parse();
    g_sink = nullptr;
    std::printf("%p\n", static_cast<void*>(g_server->cache[7]->data.data() + 5));
}

// A stale pointer would keep a lost block alive.
APART void clear_stack() {
    volatile char below[1 << 15];
    for (volatile char& byte : below) byte = 0;
}

int main(int argc, char** argv) {
    run(argc > 1 ? std::atoi(argv[1]) : 0);
    clear_stack();
}
