#pragma once

// A library that is loaded with RTLD_DEEPBIND, and dlsym on libc's own handle, find libc's malloc ahead of
// any preloaded one. So libc's symbols are pointed at the hooks too.

namespace memreel::recorder {

// Acts once, and takes no lock. It costs a few page faults, so it is called only when a dlopen has begun.
void redirect_libc_allocator();

}  // namespace memreel::recorder
