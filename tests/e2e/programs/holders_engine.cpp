#include "holders_engine.hpp"

#include <vector>

struct Engine {
    std::vector<double> samples = std::vector<double>(2000);
};

Engine* start_engine() { return new Engine; }
