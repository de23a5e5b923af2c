#include "app/admin/page.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/util/random.hpp"

namespace tazuna {
namespace {

constexpr std::size_t nonce_bytes = 16;
constexpr const char* page_template =
#include "dashboard.inc"
    ;

}  // namespace

std::string dashboard_page(net::Exchange& exchange) {
  const std::string nonce = random_hex(nonce_bytes);
  exchange.add_header(
      "Content-Security-Policy",
      fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; "
                  "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                  "frame-ancestors 'none'",
                  nonce));
  return boost::replace_all_copy(std::string(page_template), "{{nonce}}", nonce);
}

}  // namespace tazuna
