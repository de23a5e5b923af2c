#pragma once

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "io/net/loop.hpp"

namespace tazuna::net {

// Awaits an Asio operation for its error code and value, where the default would throw.
inline constexpr auto as_result = boost::asio::as_tuple(boost::asio::use_awaitable_t<Executor>());

}  // namespace tazuna::net
