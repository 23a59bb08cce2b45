memreel_library(sql USES memreel_query PkgConfig::sqlite)
