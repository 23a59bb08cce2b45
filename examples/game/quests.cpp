#include "quests.hpp"

#include <memreel/memreel.h>

constexpr size_t kJournalBytes = 16 << 10;

std::shared_ptr<Quest> start_quest() {
    MEMREEL_SCOPE("component", "Quests");
    auto quest = std::make_shared<Quest>();
    quest->journal.reserve(kJournalBytes);
    quest->on_finish = [quest] { quest->journal += "Done."; };
    return quest;
}
