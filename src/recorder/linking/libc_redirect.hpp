#pragma once

// A library that is loaded with RTLD_DEEPBIND, and dlsym on libc's own handle, find libc's malloc ahead of
// any preloaded one. So libc's symbols are pointed at the hooks too.

namespace memreel::recorder {

// Takes no lock, and acts once. Costs a few page faults, and so waits until the loader is at work again.
void redirect_libc_allocator();

}  // namespace memreel::recorder
