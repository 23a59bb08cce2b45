// Builds objects that are held and objects that are lost, says so, and waits.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <memory>
#include <vector>

// No size here is one that malloc hands out as it is.
struct Photo {
    char pixels[2000];
};
struct Message {
    std::unique_ptr<Photo> photo = std::make_unique<Photo>();
    long id = 0;
};
struct Session {
    std::vector<Message> inbox{3};
    long id = 0;
};
struct Server {
    std::map<int, std::unique_ptr<Session>> sessions;
} g_server;

struct Timer {
    virtual ~Timer() = default;
    char state[100] = {};
};
struct Request {
    virtual ~Request() = default;
    char body[500] = {};
};

template <class Type>
__attribute__((noinline)) void lose(int count) {
    for (int i = 0; i < count; ++i) asm volatile("" : : "r"(new Type) : "memory");
}

__attribute__((noinline)) void clear_stack() {
    char stack[16384];
    explicit_bzero(stack, sizeof stack);
}

int main() {
    lose<Timer>(30);
    lose<Request>(20);
    for (int id = 0; id < 100; ++id) g_server.sessions[id] = std::make_unique<Session>();
    constexpr size_t kMapped = 3 << 20;
    std::memset(mmap(nullptr, kMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
                kMapped);
    clear_stack();
    char byte = '\n';
    return write(1, &byte, 1) == 1 && read(0, &byte, 1) >= 0 ? 0 : 1;
}
