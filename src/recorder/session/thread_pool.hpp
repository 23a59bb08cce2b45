#pragma once

#include "recorder/session/thread.hpp"

namespace memreel::recorder {

// All Threads of a session, and the private memory that they live in. Nothing tells the recorder that a
// thread has ended, so a new thread asks the kernel about the owners of a few. Zeroed is closed.
class ThreadPool {
public:
    void open(Channel& channel, int pid);

    // A Thread for the caller, whose state is at `activity`: that of a thread which has ended, or a new one.
    // Null if the channel is closed or there is no memory.
    Thread* claim(int id, const Activity& activity);
    // The Thread to use while `outer` is busy, or null.
    Thread* inner_of(Thread& outer);

    Arena& memory() { return memory_; }

    // Once the channel is closed and the epoch has changed: whether every thread has left the recorder
    // within this time, never to touch its Thread again.
    bool wait_until_unused(uint64_t nanoseconds);
    // These close it. The second is for a forked child in which one Thread may be in the middle of an event.
    void unmap_all();
    void disown_all();

private:
    Thread* find_ended(int id);
    Thread* add();
    bool has_ended(int id) const;
    bool is_in_use(const Thread& thread) const;
    void forget();

    Mutex mutex_;
    Channel* channel_ = nullptr;
    int pid_ = 0;
    int count_ = 0;
    std::atomic<Thread*> first_;
    Thread* probe_ = nullptr;  // where the search for an ended thread goes on
    Arena memory_;
};

}  // namespace memreel::recorder
