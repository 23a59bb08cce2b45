memreel_library(query
    SOURCES
        heap_selection.cpp
        moment.cpp
        nearest_names.cpp
        site_totals.cpp
        stacks.cpp
        time_expression.cpp
    USES memreel_store memreel_names absl::strings)
