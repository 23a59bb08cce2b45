# memreel_python_test(NAME ARGUMENT...) runs Python in this folder, against the memreel of this build.
function(memreel_python_test name)
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "MEMREEL=${PROJECT_BINARY_DIR}/bin/memreel;MEMREEL_SANITIZE=${MEMREEL_SANITIZE}")
endfunction()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
    cmake_path(GET file STEM module)
    string(REGEX REPLACE "^test_" "e2e." name ${module})
    memreel_python_test(${name} -m unittest --verbose ${module})
    # ctest starts the costly tests first, so that no core is idle while one of them ends the run.
    set_tests_properties(${name} PROPERTIES COST 10)
endforeach()
