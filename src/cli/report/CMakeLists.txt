memreel_library(report
    SOURCES
        anomalies.cpp chart.cpp closing_lines.cpp gaps.cpp heap_summaries.cpp hot_sites.cpp level_curve.cpp
        report.cpp report_json.cpp report_text.cpp site_line.cpp surroundings.cpp table_lines.cpp
    USES memreel_cli memreel_query)
