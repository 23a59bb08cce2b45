# Usage: cmake -DNM=nm -DARCHIVE=libx.a -DPATTERN=regex -DOUTPUT=stubs.c -P stubs.cmake
# Writes a function that aborts for each import of the archive that matches. The linker then needs neither the
# library nor the member that defines it. The names differ between versions of a library, and so are not listed.
cmake_minimum_required(VERSION 3.25)

execute_process(
    COMMAND ${NM} --quiet --undefined-only --just-symbols ${ARCHIVE}
    OUTPUT_VARIABLE names COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" names "${names}")
list(FILTER names INCLUDE REGEX "${PATTERN}")
list(REMOVE_DUPLICATES names)
file(WRITE ${OUTPUT} "#include <stdlib.h>\n")
foreach(name IN LISTS names)
    file(APPEND ${OUTPUT} "void ${name}(void) { abort(); }\n")
endforeach()
