#include "gateway/state/state_sync.hpp"

namespace tazuna {

net::Task<StateSync::CaughtUp> StateSync::catch_up(std::string /*user*/, std::string /*turn_id*/,
                                                   Limits /*limits*/, bool /*has_history*/) {
  co_return CaughtUp();
}

net::Task<> StateSync::fetch_transcript(CacheKey /*key*/) {
  co_return;
}

net::Task<bool> StateSync::publish(std::optional<Saved> /*saved*/, bool /*has_history*/) {
  co_return true;
}

}  // namespace tazuna
