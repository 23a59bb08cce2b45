#pragma once

#include "base/json.hpp"
#include "query/address/address_history.hpp"

namespace memreel::cli {

// {heap, address, size, allocated, freed}, as `who` lists a block.
Json block_json(const store::Trace& trace, const query::BlockLifetime& lifetime);

}  // namespace memreel::cli
