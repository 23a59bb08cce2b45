set(recorder ${PROJECT_SOURCE_DIR}/src/recorder)
set(parts
    arch/${CMAKE_SYSTEM_PROCESSOR}/code_inspection.cpp arch/${CMAKE_SYSTEM_PROCESSOR}/unwind_rule.cpp
    libc/glibc.cpp linking/module_finder.cpp safe_read.cpp
    unwind/dwarf_expression.cpp unwind/eh_frame.cpp unwind/rule_cache.cpp
    unwind/slow_unwinder.cpp unwind/stack_memory.cpp unwind/stack_table.cpp unwind/unwinder.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(APPEND parts arch/x86_64/code_scan.cpp arch/x86_64/stack_effects.cpp)
endif()
list(TRANSFORM parts PREPEND ${recorder}/)
# The recorder is no unity build, so its files may repeat each other's private names.
set_source_files_properties(${parts} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB processor_tests CONFIGURE_DEPENDS ${CMAKE_SYSTEM_PROCESSOR}/*.cpp)
memreel_test(unwind
    SOURCES process_memory_test.cpp stack_memory_test.cpp stack_table_test.cpp unwinder_test.cpp
        ${processor_tests} ${parts}
    USES memreel_settings)
