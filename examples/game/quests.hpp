#pragma once

#include <functional>
#include <memory>
#include <string>

struct Quest {
    std::string journal;
    std::function<void()> on_finish;
};

std::shared_ptr<Quest> start_quest();
