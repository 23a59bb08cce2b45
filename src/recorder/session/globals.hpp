#pragma once

// Every variable of the recorder, by what becomes of it in a forked child. A child can be made at any moment
// and in any way, by a bare system call too, so no rule relies on pthread_atfork. A test looks for each
// zeroed variable of the library in this list. Functions that are looked up (Next) and constants are left
// out.
//
// ZEROED by the kernel, or else by Session::notice_fork. Zeroed must be a valid state.
//   session                   the state of the recording, and the caches of what its collector was told
//
// INHERITED, AND SET RIGHT when the child first sees that the epoch is 0.
//   lineage                   Session::connect frees the parent's Threads and maps the child's own pages.
//                             The counter of epochs runs on, so that no value repeats.
//   local                     Only the forking thread's survives, and ReentrancyGuard finds it out of date.
//   noted_pid, stale_state    has_fresh_perf_map() compares the pid.
//
// INHERITED, because they describe what the child inherits too.
//   heaps, seats, scope_depth, forks              handles, open scopes, and a serial that must not repeat
//   forbidden_calls, time_before_sandbox          seccomp filters
//   watches_crashes, stack_at_exit,               signal handlers, and an exit that is under way
//   status_at_exit
//   registered_functions                          the tables that were given to __register_frame
//   counter_may_fault                             PR_SET_TSC
//   single_threaded_flag, fiber_pages             libc's count of threads, and the stacks of fibers
//   allocators, bindings, hooks, libc, is_due,    what has been redirected, or is about to be
//   done, mode
//   memreel_attach_state, follows_forks,          patched functions, and the handlers of fork
//   memreel_own_attach_state
//   attached_address, replaced_address            the collector that has attached
//   patching, pool_arguments, enclosed_function,  what has been patched, and the calls of it that are open
//   open_call, pool_call, paused_gap
//   has_atomic_instructions, owner_of_realloc     the processor, and the program
//   may_not_write_code                            seccomp filters
//   started, has_changed_variable, original_value the Mono module
//   cpython, pymalloc, in_allocator,              the Python interpreter, and the hooks in it
//   code_deaths, deallocate_code, frame_interface
//   room, room_size                               an environment for `system` and `popen`
//
// INHERITED, though out of date in the child, which does no harm.
//   new_mappings_are_locked                       costs a needless munlock
//   warned_of_namespace, warned_of_unnamed        the parent's trace has the caveat
//   scratch                                       is never read
//
// SET ONCE before any second thread, because a lookup takes a lock of the loader that a child may inherit
// held.
//   allocator, allocator_is_libc, clock_of_thread, has_looked_up, loader_base, loader_bytes
//   memreel_next_syscall
//   inherited_address
//   first_thread, last_destructor, programs_main, caller_of_main
//
// A vfork child, and a task made by clone(CLONE_VM), share all of these with their parent and record as that
// thread. Of the recorder's memory, a forked child has copies of the private Arena, none of the shared one,
// and the parent's Control and Bell until it has its own.
