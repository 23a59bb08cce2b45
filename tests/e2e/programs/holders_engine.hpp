#pragma once

// Defined only in holders_engine.cpp, so that its users' debug information has just a declaration.
struct Engine;

Engine* start_engine();
