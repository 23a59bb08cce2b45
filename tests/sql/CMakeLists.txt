memreel_test(sql SOURCES sql_test.cpp ../query/model.cpp USES memreel_ingest memreel_sql)
