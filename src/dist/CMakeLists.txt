# The static memreel of `./dev dist`. It is the libraries of the ordinary build, linked once more, so the
# archive has the very code that was tested. No other target needs a static library of the system.

# memreel_stubs(LIBRARY PATTERN) stands in for those imports of libLIBRARY.a that memreel never reaches.
function(memreel_stubs library pattern)
    set(script ${PROJECT_SOURCE_DIR}/cmake/stubs.cmake)
    set(archive ${${library}_LIBDIR}/lib${library}.a)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${library}_stubs.c)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DARCHIVE=${archive} -DPATTERN=${pattern} -DOUTPUT=${output}
                -P ${script}
        DEPENDS ${script} ${archive}
        VERBATIM)
    target_sources(memreel_static PRIVATE ${output})
endfunction()

add_executable(memreel_static EXCLUDE_FROM_ALL ../cli/main.cpp fmt.cpp self_contained.cpp)
set_target_properties(memreel_static PROPERTIES
    OUTPUT_NAME memreel RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static UNITY_BUILD OFF)

# The viewer serves only loopback, without TLS. libmicrohttpd starts and ends GnuTLS even so, and
# self_contained.cpp has those two functions.
memreel_stubs(microhttpd "^gnutls_([^g]|g[^l])")
# Capstone's tables for other processors are half as large as all the rest of memreel.
memreel_stubs(capstone "^([^X]|XC).*_(global_init|option)$")

# To name the targets would also link the shared libraries that they use.
get_property(own GLOBAL PROPERTY MEMREEL_LIBRARIES)
add_dependencies(memreel_static ${own})
list(TRANSFORM own REPLACE ".+" "$<TARGET_FILE:\\0>")
get_target_property(abseil absl::strings LOCATION)
cmake_path(GET abseil PARENT_PATH abseil)
file(GLOB abseil ${abseil}/libabsl_*.a)
set_target_properties(memreel_static PROPERTIES LINK_DEPENDS "${own}")
target_link_libraries(memreel_static PRIVATE
    memreel_settings -Wl,--start-group ${own} ${abseil} -Wl,--end-group
    capstone deflate dw elf iberty microhttpd ncursesw tinfo pcre2-8 sqlite3 xxhash bz2 lzma z zstd)

# Without symbols, nothing in the file depends on the folder of the build. scripts/dist.py reads in inputs.d
# whose licences are due. The linker warns that getaddrinfo loads libraries, which self_contained.cpp prevents.
target_link_options(memreel_static PRIVATE
    -static-pie -s LINKER:--gc-sections,-z,now,--wrap=dlopen,--wrap=newterm
    LINKER:--dependency-file=${PROJECT_BINARY_DIR}/static/inputs.d)
