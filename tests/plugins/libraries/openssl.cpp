#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include "exercise.hpp"

std::string work_with_library() {
  std::array<unsigned char, 32> message{};
  std::array<unsigned char, 128> signature{};
  std::size_t size = signature.size();
  EXPECT(RAND_bytes(message.data(), message.size()) == 1);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  EXPECT(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1);
  EXPECT(EVP_DigestSign(context.get(), signature.data(), &size, message.data(), message.size()) ==
         1);
  EXPECT(EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1);
  EXPECT(EVP_DigestVerify(context.get(), signature.data(), size, message.data(), message.size()) ==
         1);
  SSL_CTX* tls = SSL_CTX_new(TLS_client_method());
  EXPECT(tls != nullptr);
  SSL_CTX_free(tls);
  EXPECT(std::string(OpenSSL_version(OPENSSL_VERSION_STRING)) == OPENSSL_VERSION_STR);
  return OPENSSL_VERSION_STR;
}

/// Leaves an error in this thread's queue while the next bolt, on the same thread, does the same.
class ErrorQueue : public bulkhead::Bolt {
  void prepare(bulkhead::Context& context) override {
    reason_ = context.config().get<int>("reason");
  }

  void execute(const bulkhead::Tuple& /*input*/, bulkhead::Collector& out) override {
    EXPECT(ERR_peek_error() == 0);
    ERR_raise(ERR_LIB_USER, reason_);
    out.emit("raised");
    EXPECT(ERR_GET_REASON(ERR_get_error()) == reason_ && ERR_get_error() == 0);
  }

  int reason_ = 0;
};
BULKHEAD_BOLT(ErrorQueue, "error-queue", "answer");
