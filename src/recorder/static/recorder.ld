/* Joins the recorder's objects into one, which keeps the bounds that it would have as a library. */
SECTIONS {
    .text 0 : {
        __ehdr_start = .;
        *(.text .text.*)
        __start_memreel_finisher = .;
        *(memreel_finisher)
        __stop_memreel_finisher = .;
        _etext = .;
    }
    .init_array.00000 0 : { *(.init_array.00000) }
    /* The other constructors become a table, for start.cpp. */
    .data.rel.ro 0 : {
        _DYNAMIC = .;
        *(.data.rel.ro .data.rel.ro.*)
        . = ALIGN(8);
        memreel_constructors = .;
        *(SORT(.init_array.*)) *(.init_array)
        memreel_constructors_end = .;
    }
    /DISCARD/ : { *(.fini_array) }
}
