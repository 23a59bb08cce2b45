# For the libraries that are loaded into the user's program. A program has a shadow stack, and the other
# protections of CET, only while all its libraries are marked as fit for them. The C start files of some
# distributions are not, and these libraries need none.
add_library(memreel_arch_options INTERFACE)
target_compile_options(memreel_arch_options INTERFACE -fcf-protection=full)
target_link_options(memreel_arch_options INTERFACE -nostartfiles LINKER:-z,ibt,-z,shstk)
