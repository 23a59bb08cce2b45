memreel_test(query
    SOURCES examples_test.cpp graph_test.cpp growth_test.cpp lifetimes_test.cpp map_test.cpp page_ledger_test.cpp resident_test.cpp model.cpp time_expression_test.cpp sites_test.cpp selection_test.cpp time_travel_test.cpp tree_test.cpp
    USES memreel_ingest memreel_query)
