#include "daemon/api/tls.hpp"

#include <fmt/core.h>

#include <boost/asio/ssl/context.hpp>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::api {
namespace {

namespace ssl = boost::asio::ssl;

template <class Load>
void load_pem(const std::string& file, std::string_view what, Load load) {
  if (file.empty()) return;
  posix::open_file(file);  // OpenSSL would not say why it cannot.
  try {
    load();
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(fmt::format("{} is not {}: {}", file, what, error.code().message()));
  }
}

TlsContext tls_context(ssl::context::method side, const TlsFiles& files) {
  if (files.cert.empty() != files.key.empty())
    throw std::invalid_argument(
        "a certificate and its key go together: give both --cert and --key");
  auto context = std::make_shared<ssl::context>(side);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // OpenSSL would ask on the terminal.
  context->set_password_callback([](auto...) { return std::string(); });
  load_pem(files.cert, "a certificate in PEM",
           [&] { context->use_certificate_chain_file(files.cert); });
  load_pem(files.key, "the key of " + files.cert + ", in PEM and without a password", [&] {
    context->use_private_key_file(files.key, ssl::context::pem);
    if (SSL_CTX_check_private_key(context->native_handle()) != 1)
      throw boost::system::system_error(static_cast<int>(ERR_get_error()),
                                        boost::asio::error::get_ssl_category());
  });
  load_pem(files.ca, "a list of certificates in PEM", [&] { context->load_verify_file(files.ca); });
  return context;
}

}  // namespace

TlsContext server_tls(const TlsFiles& files) {
  if (files.cert.empty()) throw std::invalid_argument("TLS needs --cert and --key");
  TlsContext context = tls_context(ssl::context::tls_server, files);
  if (!files.ca.empty())
    context->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  // Each connection shows its certificate afresh.
  SSL_CTX_set_session_cache_mode(context->native_handle(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context->native_handle(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context->native_handle(), 0);
  return context;
}

bool would_admit(const TlsContext& server, const SSL* connection) {
  if (SSL_CTX_get_verify_mode(server->native_handle()) == SSL_VERIFY_NONE) return true;
  X509* certificate = SSL_get0_peer_certificate(connection);
  const std::unique_ptr<X509_STORE_CTX, void (*)(X509_STORE_CTX*)> check(X509_STORE_CTX_new(),
                                                                         X509_STORE_CTX_free);
  return certificate != nullptr &&
         X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(server->native_handle()),
                             certificate, SSL_get_peer_cert_chain(connection)) == 1 &&
         X509_verify_cert(check.get()) == 1;
}

TlsContext client_tls(const TlsFiles& files) {
  TlsContext context = tls_context(ssl::context::tls_client, files);
  if (files.ca.empty()) context->set_default_verify_paths();
  context->set_verify_mode(ssl::verify_peer);
  return context;
}

}  // namespace bulkhead::api
