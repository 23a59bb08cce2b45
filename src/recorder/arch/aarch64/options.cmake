# For the libraries that are loaded into the user's program. They sign their return addresses and mark the
# targets of their indirect branches, so that they add no unprotected code to a program. The linker marks a
# library as protected only if all its parts are. The C start files and libgcc's atomic operations of some
# distributions are not, so these libraries use neither.
add_library(memreel_arch_options INTERFACE)
target_compile_options(memreel_arch_options INTERFACE -mbranch-protection=standard -mno-outline-atomics)
target_link_options(memreel_arch_options INTERFACE -nostartfiles LINKER:-z,max-page-size=65536)
