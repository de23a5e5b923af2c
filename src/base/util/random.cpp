#include "base/util/random.hpp"

#include <openssl/rand.h>

#include <stdexcept>

#include "base/util/text.hpp"

namespace tazuna {

std::string random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), static_cast<int>(bytes)) != 1) {
    throw std::runtime_error("the system gives no random numbers");
  }
  return hex(random);
}

std::string new_secret() {
  constexpr std::size_t secret_bytes = 24;
  return "tz-" + random_hex(secret_bytes);
}

}  // namespace tazuna
