#include "io/net/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

namespace tazuna::net {
namespace {

std::unexpected<std::string> cannot_use(std::string_view field, const std::string& path,
                                        std::string_view remedy) {
  const auto code = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(code);
  std::string cause = reason != nullptr ? reason : "unknown cause";
  if (ERR_SYSTEM_ERROR(code)) cause = std::generic_category().message(ERR_GET_REASON(code));
  return std::unexpected(fmt::format("{}: cannot use {} ({}); {}", field, path, cause, remedy));
}

}  // namespace

std::expected<Tls, std::string> load_tls(const TlsSettings& files) {
  ERR_clear_error();
  Tls tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  // OpenSSL would ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), files.cert.c_str()) != 1) {
    return cannot_use("cert", files.cert, "give a readable certificate chain in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return cannot_use("key", files.key, "give the certificate's key in PEM, with no password");
  }
  return tls;
}

}  // namespace tazuna::net
