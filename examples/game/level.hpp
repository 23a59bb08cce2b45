#pragma once

#include <deque>
#include <random>

#include "allocators.hpp"
#include "assets.hpp"

class Level {
public:
    Level(std::string name, size_t detail, Pool& entities, FrameArena& arena);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();

    void play_frame();
    // Returns false if the pool has no room for the boss.
    bool spawn_boss();

private:
    struct Entity {
        void* memory;
        size_t size;
    };

    void load_scenery(size_t detail);
    void load_sounds();
    void start_ambience();
    void spawn_monsters();
    void explode();
    void emit_sparks();
    void leave_scorch_mark();
    void find_contacts();
    void build_draw_list();
    void draw_score() const;
    void record_input();

    std::string name_;
    Pool& entities_;
    FrameArena& arena_;
    std::minstd_rand random_;
    size_t frame_ = 0;
    std::vector<Asset*> assets_;
    std::vector<Entity> lasting_;
    std::deque<Entity> sparks_;
    void* replay_ = nullptr;
};
