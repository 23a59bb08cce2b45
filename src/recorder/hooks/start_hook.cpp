// When main returns, musl goes on to its own exit, past the hook, and tells no handler the status. So with
// musl main is called from here. With glibc this hook only jumps on.

#include <cstdlib>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/session/thread.hpp"

using namespace memreel::recorder;

namespace {

using Main = int(int, char**, char**);

constinit Next<int(Main*, int, char**, void*, void*, void*, void*)> next_start{"__libc_start_main"};
constinit Main* programs_main = nullptr;

int run_main(int count, char** arguments, char** environment) {
    exit(programs_main(count, arguments, environment));
}

}  // namespace

extern "C" MEMREEL_EXPORT int __libc_start_main(Main* program, int count, char** arguments, void* initialize,
                                                void* finish, void* finish_loader, void* stack_end) {
    programs_main = program;
    caller_of_main = reinterpret_cast<uint64_t>(&run_main);
    // Only this form of the call is a jump. A frame of the recorder under main would pass for an open hook.
    return next_start.get()(&c_library() == &kMusl ? run_main : program, count, arguments, initialize, finish,
                            finish_loader, stack_end);
}
