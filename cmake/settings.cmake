# A folder with one of these names, at any depth, is built only for that processor.
set(MEMREEL_OTHER_PROCESSORS x86_64 aarch64)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR IN_LIST MEMREEL_OTHER_PROCESSORS)
    message(FATAL_ERROR "memreel needs Linux on x86-64 or AArch64: its unwinder knows no other processor")
endif()
list(REMOVE_ITEM MEMREEL_OTHER_PROCESSORS ${CMAKE_SYSTEM_PROCESSOR})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memreel)

# Most of a file's compile time goes into the same templates of the standard library and Abseil, so files
# are compiled in batches. That is why names must differ between the files of a folder.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile files in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${MEMREEL_WERROR}>:-Werror> -Wno-missing-field-initializers)
# GCC 12 sees an overlap in assignments to std::string that it happens to inline (its bug 105329).
add_compile_options($<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,13>>:-Wno-restrict>)
# On AArch64, GCC notes each argument that releases before its tenth passed in another way.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)

# What every target outside the recorded program is built with.
add_library(memreel_settings INTERFACE)
target_include_directories(memreel_settings INTERFACE ${PROJECT_SOURCE_DIR}/src)
if(MEMREEL_SANITIZE)
    set(sanitizers -fsanitize=${MEMREEL_SANITIZE} -fno-sanitize-recover=all)
    target_compile_options(memreel_settings INTERFACE ${sanitizers} ${MEMREEL_SANITIZE_OPTIONS} -D_GLIBCXX_ASSERTIONS)
    target_link_options(memreel_settings INTERFACE ${sanitizers})
endif()

# memreel_precompile(NAME [HEADERS header...] [USES library...] [OPTIONS option...]) makes a target that holds
# precompiled.hpp, and any further headers, in precompiled form.
function(memreel_precompile name)
    if(NOT CMAKE_UNITY_BUILD)
        return()
    endif()
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;USES;OPTIONS")
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(${name} PRIVATE memreel_settings fmt::fmt absl::flat_hash_map ${arg_USES})
    target_compile_options(${name} PRIVATE ${arg_OPTIONS})
    # Debian 12's Abseil forgets this header, which the others no longer bring along since GCC 15.
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15)
        target_precompile_headers(${name} PRIVATE <cstdint>)
    endif()
    target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp ${arg_HEADERS})
endfunction()

# memreel_use_precompiled(TARGET NAME) gives a target the headers of memreel_precompile(NAME). Only a unity build
# has them, so that any other build still finds a missing include.
function(memreel_use_precompiled target name)
    if(CMAKE_UNITY_BUILD)
        target_precompile_headers(${target} REUSE_FROM ${name})
        # The headers are valid only with the same macros, and fmt defines one.
        target_link_libraries(${target} PRIVATE fmt::fmt)
        target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
    endif()
endfunction()

# memreel_sources(VARIABLE) lists the C++ sources of the current folder and its subfolders, without those
# of other processors.
function(memreel_sources variable)
    file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
    foreach(processor IN LISTS MEMREEL_OTHER_PROCESSORS)
        list(FILTER sources EXCLUDE REGEX "(^|/)${processor}/")
    endforeach()
    list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# memreel_library(NAME [SOURCES file...] [USES library...]) makes the static library memreel_NAME, by
# default from all sources of the current folder.
function(memreel_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    if(NOT arg_SOURCES)
        memreel_sources(arg_SOURCES)
    endif()
    add_library(memreel_${name} STATIC ${arg_SOURCES})
    target_link_libraries(memreel_${name} PUBLIC memreel_settings ${arg_USES})
    memreel_use_precompiled(memreel_${name} memreel_headers)
    set_property(GLOBAL APPEND PROPERTY MEMREEL_LIBRARIES memreel_${name})
endfunction()
