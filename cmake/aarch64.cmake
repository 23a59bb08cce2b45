# The toolchain that builds for AArch64 on another processor: Debian's cross compiler, and the libraries that
# scripts/sysroot.py unpacks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc CACHE FILEPATH "The C compiler")
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++ CACHE FILEPATH "The C++ compiler")
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)

# The recorder needs only libc, and the cross compiler brings one.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MEMREEL_RECORDER_ONLY)
if(MEMREEL_RECORDER_ONLY)
    return()
endif()

if("$ENV{XDG_CACHE_HOME}" STREQUAL "")
    set(CMAKE_SYSROOT $ENV{HOME}/.cache/memreel/aarch64/sysroot)
else()
    set(CMAKE_SYSROOT $ENV{XDG_CACHE_HOME}/memreel/aarch64/sysroot)
endif()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

# The archive must not depend on where the sysroot is.
set(CMAKE_CXX_FLAGS_INIT -ffile-prefix-map=${CMAKE_SYSROOT}=)
# The compiler would prefer its own copy of glibc, which gets none of Debian's updates.
foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT -B${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
endforeach()

# The build runs memreel to write its manual.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a57 -L ${CMAKE_SYSROOT})
