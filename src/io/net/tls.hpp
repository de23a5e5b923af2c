#pragma once

#include <expected>
#include <memory>
#include <string>

#include "formats/config/settings.hpp"

struct ssl_ctx_st;

namespace tazuna::net {

// A listener's certificate and private key. An empty one means plain HTTP.
using Tls = std::shared_ptr<ssl_ctx_st>;

// The error starts with the field at fault, `cert` or `key`.
std::expected<Tls, std::string> load_tls(const TlsSettings& files);

}  // namespace tazuna::net
