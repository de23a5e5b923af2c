#include "gateway/state/state_sync.hpp"

namespace tazuna {

net::Task<bool> StateSync::catch_up(std::string /*user*/, std::string /*turn_id*/,
                                    Limits /*limits*/) {
  co_return false;
}

net::Task<> StateSync::fetch_transcript(CacheKey /*key*/) {
  co_return;
}

net::Task<> StateSync::publish(std::optional<Saved> /*saved*/) {
  co_return;
}

}  // namespace tazuna
