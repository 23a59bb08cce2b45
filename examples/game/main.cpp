// A game without a picture or a player, which uses memory as real ones do.

#include <chrono>
#include <cstdio>
#include <thread>

#include "level.hpp"
#include "quests.hpp"
#include "shaders.hpp"

constexpr int kFramesPerLevel = 140;
constexpr int kBossFrame = 116;
constexpr int kMaterialsPerLevel = 12;
constexpr std::chrono::milliseconds kFrameTime(2);
constexpr std::chrono::milliseconds kMenuTime(30);

static void show_menu() {
    memreel_mark("menu");
    std::this_thread::sleep_for(kMenuTime);
}

static void play(const char* name, size_t detail) {
    memreel_mark(name);
    Pool entities("entities", 1 << 20);
    FrameArena arena;
    Level level(name, detail, entities, arena);
    const std::shared_ptr<Quest> quest = start_quest();
    for (int material = 0; material < kMaterialsPerLevel; ++material)
        shader_for(name + std::to_string(material));
    for (int frame = 0; frame < kFramesPerLevel; ++frame) {
        level.play_frame();
        if (frame == kBossFrame && !level.spawn_boss())
            std::fprintf(stderr, "%s: no room for the boss\n", name);
        std::this_thread::sleep_for(kFrameTime);
    }
}

int main() {
    show_menu();
    play("forest", 2);
    show_menu();
    play("caves", 4);
    show_menu();
    play("castle", 3);
    show_menu();
}
