#include <memreel/memreel.h>

#include <vector>

__attribute__((noinline)) void fill(std::pmr::vector<char>& bytes) {
    MEMREEL_SCOPE("component", "Audio");
    bytes.reserve(777);
}

int main() {
    std::pmr::monotonic_buffer_resource upstream;
    memreel::RecordedResource resource("voices", &upstream);
    std::pmr::vector<char> bytes(&resource);
    fill(bytes);
    memreel_mark("full");
}
