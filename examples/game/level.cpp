// The game's faults are there on purpose: docs/tutorial.md finds them.

#include "level.hpp"

#include <cstdlib>
#include <cstring>

namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kMonsters = 40;
constexpr size_t kSparksPerExplosion = 8;
constexpr size_t kMostSparks = 48;
constexpr size_t kInputBytesPerFrame = 512;

}  // namespace

Level::Level(std::string name, size_t detail, Pool& entities, FrameArena& arena)
    : name_(std::move(name)), entities_(entities), arena_(arena), random_(detail) {
    load_scenery(detail);
    load_sounds();
    spawn_monsters();
}

Level::~Level() {
    for (const Entity& spark : sparks_) entities_.free(spark.memory, spark.size);
    for (const Entity& entity : lasting_) entities_.free(entity.memory, entity.size);
    for (Asset* asset : assets_) release(asset);
    std::free(replay_);
}

void Level::load_scenery(size_t detail) {
    MEMREEL_SCOPE("component", "Rendering");
    for (const char* part : {"ground", "walls", "sky"}) {
        assets_.push_back(load_asset("textures/" + name_ + "/" + part + ".dds", detail * 512 * kKiB));
        assets_.push_back(load_asset("models/" + name_ + "/" + part + ".mesh", detail * 96 * kKiB));
    }
}

void Level::load_sounds() {
    MEMREEL_SCOPE("component", "Audio");
    assets_.push_back(load_asset("sounds/" + name_ + "/steps.ogg", 192 * kKiB));
    start_ambience();
}

void Level::start_ambience() {
    Asset* loop = load_asset("sounds/" + name_ + "/ambience.ogg", 768 * kKiB);
    assets_.push_back(loop);
    retain(loop);  // for as long as it plays
}

void Level::spawn_monsters() {
    MEMREEL_SCOPE("component", "AI");
    for (size_t i = 0; i < kMonsters; ++i) lasting_.push_back({entities_.allocate(2 * kKiB), 2 * kKiB});
}

bool Level::spawn_boss() {
    MEMREEL_SCOPE("component", "AI");
    memreel_mark("boss");
    const Entity boss{entities_.allocate(128 * kKiB), 128 * kKiB};
    if (boss.memory != nullptr) lasting_.push_back(boss);
    return boss.memory != nullptr;
}

void Level::play_frame() {
    arena_.reset();
    if (++frame_ % 2 == 0) explode();
    find_contacts();
    build_draw_list();
    draw_score();
    record_input();
}

void Level::explode() {
    MEMREEL_SCOPE("component", "Effects");
    emit_sparks();
    leave_scorch_mark();
}

void Level::emit_sparks() {
    for (size_t i = 0; i < kSparksPerExplosion; ++i) {
        const size_t size = kKiB + random_() % (2 * kKiB);
        if (void* memory = entities_.allocate(size)) sparks_.push_back({memory, size});
    }
    for (; sparks_.size() > kMostSparks; sparks_.pop_front()) {
        entities_.free(sparks_.front().memory, sparks_.front().size);
    }
}

void Level::leave_scorch_mark() {
    if (void* memory = entities_.allocate(64)) lasting_.push_back({memory, 64});
}

void Level::find_contacts() {
    MEMREEL_SCOPE("component", "Physics");
    for (size_t contacts = 20 + random_() % 60; contacts > 0; --contacts)
        std::memset(arena_.allocate(96), 0, 96);
}

void Level::build_draw_list() {
    MEMREEL_SCOPE("component", "Rendering");
    for (size_t i = 0; i < lasting_.size() + sparks_.size(); ++i) std::memset(arena_.allocate(kKiB), 0, kKiB);
}

void Level::draw_score() const {
    MEMREEL_SCOPE("component", "Interface");
    const std::string text = "Your score in the " + name_ + " is " + std::to_string(frame_ * 50);
    std::memcpy(arena_.allocate(text.size()), text.data(), text.size());
}

void Level::record_input() {
    MEMREEL_SCOPE("component", "Replay");
    if (void* longer = std::realloc(replay_, frame_ * kInputBytesPerFrame)) replay_ = longer;
}
