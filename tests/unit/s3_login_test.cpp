// Finding S3's settings and credentials, and signing with them. Nothing here makes a request, and
// each account is given an environment of its own.
#include <sys/stat.h>

#include "daemon/bundle/digest.hpp"
#include "daemon/repository/s3_account.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace bulkhead::test {
namespace {

using repository::S3Account;

const std::string default_profile =
    "[default]\naws_access_key_id = ID\naws_secret_access_key = se/cr+et#1\n";

S3Account account_in(const Folder& home, S3Account::Environment environment = {}) {
  environment["HOME"] = home.path();
  return S3Account(environment);
}

Strings keys_of(const S3Account& account) {
  const repository::S3Credentials credentials = account.credentials();
  return {credentials.key_id, credentials.secret, credentials.session_token};
}

std::string as_utf16(const std::string& ascii, bool is_little_endian) {
  std::string bytes = is_little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char c : ascii) bytes += is_little_endian ? std::string{c, 0} : std::string{0, c};
  return bytes;
}

TEST_CASE("an AWS credentials file means the same however it was saved") {
  const std::string text = GENERATE(values<std::string>({
      default_profile,
      "\xEF\xBB\xBF" + default_profile,
      as_utf16(default_profile, true),
      as_utf16(default_profile, false),
      "[default]\r\naws_access_key_id=ID\r\naws_secret_access_key=se/cr+et#1\r\n",
      "[default]\raws_access_key_id=ID\raws_secret_access_key=se/cr+et#1",
      ("# a\n; b\n\n[ default ] # c\naws_access_key_id = ID ; d\n  # e\n"
       "aws_secret_access_key\t=\tse/cr+et#1\t# f\n"),
      ("  [default]\n  aws_session_token =\n  AWS_ACCESS_KEY_ID: ID\n"
       "    aws_secret_access_key = se/cr+et#1  \n"),
      "[profile  default]\naws_access_key_id = \"ID\"\naws_secret_access_key = 'se/cr+et#1'\n",
      "[default]\naws_access_key_id = OLD\n[other]\naws_session_token = T\n" + default_profile,
      default_profile + "s3 =\n  aws_access_key_id = NESTED\n",
  }));
  CAPTURE(text);
  const Folder home;
  home.write(".aws/credentials", text);
  CHECK(keys_of(account_in(home)) == Strings{"ID", "se/cr+et#1", ""});
}

TEST_CASE("credentials for S3 come whole from the environment or from one file") {
  const Folder home;
  home.write(".aws/credentials", default_profile + "[prod]\nregion = eu-west-1\n");
  home.write(".aws/config",
             "[default]\naws_session_token = STALE\n[profile prod]\naws_access_key_id = P\n"
             "aws_secret_access_key = Q\naws_session_token = R==\n");
  home.write("elsewhere", "[default]\naws_access_key_id = E\naws_secret_access_key = F\n");
  CHECK(keys_of(account_in(home, {{"AWS_SESSION_TOKEN", "STRAY"}, {"AWS_PROFILE", ""}})) ==
        Strings{"ID", "se/cr+et#1", ""});
  CHECK(keys_of(account_in(home, {{"AWS_PROFILE", "prod"}})) == Strings{"P", "Q", "R=="});
  CHECK(keys_of(account_in(home, {{"AWS_SHARED_CREDENTIALS_FILE", "~/elsewhere"}})) ==
        Strings{"E", "F", ""});
  S3Account::Environment keys{
      {"AWS_ACCESS_KEY_ID", "A\r"}, {"AWS_SECRET_ACCESS_KEY", "B"}, {"AWS_PROFILE", "prod"}};
  CHECK(keys_of(account_in(home, keys)) == Strings{"A", "B", ""});
  CHECK(account_in(home, keys).region() == "eu-west-1");
  home.write(".aws/config", "broken");
  // Its endpoint would be missed, and the requests would go to Amazon.
  CHECK_THROWS_WITH(account_in(home, keys), has("config:1"));
  keys["AWS_ENDPOINT_URL"] = "https://s3.test";
  CHECK(keys_of(account_in(home, keys)) == Strings{"A", "B", ""});
}

TEST_CASE("the region, endpoint and CA certificates of S3 come from the environment or a profile") {
  const Folder home;
  home.write(".aws/credentials", default_profile);
  CHECK(account_in(home).region() == "us-east-1");
  CHECK(account_in(home).endpoint().empty());
  const std::string config =
      "[services local]\nsqs =\n  endpoint_url = http://sqs.test\ns3 =\n"
      "  endpoint_url = http://s3.test:9000/\n"
      "[default]\ns3 =\n  region = nested\nregion = eu-west-1\nca_bundle = ~/ca.pem\n"
      "endpoint_url = https://all.test\n";
  home.write(".aws/config", config);
  CHECK(account_in(home).region() == "eu-west-1");
  CHECK(account_in(home).endpoint() == "https://all.test");
  CHECK(account_in(home).ca_bundle() == home / "ca.pem");
  const fs::path other = home.write("other", config + "services = local\n");
  CHECK(account_in(home, {{"AWS_CONFIG_FILE", other}}).endpoint() == "http://s3.test:9000");
  const S3Account overridden = account_in(home, {{"AWS_CONFIG_FILE", other},
                                                 {"AWS_REGION", "auto"},
                                                 {"AWS_ENDPOINT_URL", "http://a.test:1"}});
  CHECK(overridden.region() == "auto");
  CHECK(overridden.endpoint() == "http://a.test:1");
}

TEST_CASE("a fault in the AWS files is named without a key") {
  const auto [text, error] = GENERATE(table<std::string, std::string>({
      {"", "in the profile \"default\" of /"},
      {"aws_secret_access_key = hush\n", "credentials:1: a setting needs a line such as"},
      {"[default]\r\n\r\nhush\r\n", "credentials:3: expected [PROFILE], or NAME = VALUE"},
      {"[hush\n", "credentials:1: the profile's name lacks its closing ]"},
      {"[default]\naws_access_key_id = hush\n", "lacks aws_secret_access_key"},
      {"[default]\naws_secret_access_key = hush\n", "lacks aws_access_key_id"},
      {default_profile + "aws_session_token = hush hush\n", "has a blank"},
      {default_profile + "role_arn = hush\n", "logs in with role_arn"},
      {"[default]\ncredential_process = hush\n", "logs in with credential_process"},
      {"[default]\nsso_session = hush\n", "logs in with sso_session"},
      {default_profile + "endpoint_url = https://a:hush@s3.test\n", "give the endpoint of S3"},
      {default_profile + "endpoint_url = ftp://s3.test\n", "give the endpoint of S3"},
      {default_profile + "endpoint_url = s3.test:9000\n", "give the endpoint of S3"},
      {default_profile + "region = hush/\n", "give the region of S3"},
      {default_profile + "services = absent\n", "names a [services] section"},
  }));
  const Folder home;
  home.write(".aws/credentials", text);
  CHECK_THROWS_WITH(account_in(home), has(error) && !has("hush") && !has("se/cr"));
}

TEST_CASE("an AWS variable that leads nowhere is named") {
  const Folder home;
  home.write(".aws/credentials", default_profile);
  CHECK_THROWS_WITH(account_in(home, {{"AWS_PROFILE", "prod"}}), has("no AWS profile \"prod\""));
  CHECK_THROWS_WITH(account_in(home, {{"AWS_ACCESS_KEY_ID", "A"}}), has("only the first is set"));
  const auto with_file = [&](const std::string& file) {
    return account_in(home, {{"AWS_SHARED_CREDENTIALS_FILE", file}});
  };
  CHECK_THROWS_WITH(with_file("~/absent"), has((home / "absent").string()));
  CHECK_THROWS_WITH(with_file("~/.aws"), has("Is a directory"));
  CHECK_THROWS_WITH(with_file("/dev/zero"), has("over 4 MiB"));
  REQUIRE(mkfifo((home / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(with_file("~/pipe"), has("is a pipe"));
}

TEST_CASE("a home folder that cannot be entered does not matter to a named AWS credentials file") {
  const Folder home;
  // Unlike a mode, a loop keeps root out too.
  fs::create_symlink(".aws", home / ".aws");
  const fs::path file = home.write("keys", default_profile);
  CHECK(account_in(home, {{"AWS_SHARED_CREDENTIALS_FILE", file}}).credentials().key_id == "ID");
}

TEST_CASE("the last credentials for S3 stay in use while their file is gone or half written") {
  const Folder home;
  const fs::path file = home.write(".aws/credentials", default_profile);
  const S3Account account = account_in(home);
  fs::remove(file);
  CHECK(account.credentials().key_id == "ID");
  home.write(".aws/credentials", "[default]\naws_access_key_id = NEW\n");
  CHECK(account.credentials().key_id == "ID");
  home.write(".aws/credentials", "[default]\naws_access_key_id = NEW\naws_secret_access_key = S\n");
  CHECK(keys_of(account) == Strings{"NEW", "S", ""});
}

TEST_CASE("a request to S3 has the signature of the example in Amazon's manual") {
  const repository::SignedParts request{
      "GET", "examplebucket.s3.amazonaws.com", "/",
      repository::encode_query({{"prefix", "J"}, {"max-keys", "2"}}), bundle::Hasher().finish()};
  const std::chrono::sys_days day = std::chrono::year(2013) / 5 / 24;
  CHECK_THAT(
      signed_headers(request, {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                     "us-east-1", day)
          .back(),
      has("Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
  CHECK(repository::encode_query({{"uploads", ""}, {"id", "a+b /=&%~é"}}) ==
        "id=a%2Bb%20%2F%3D%26%25~%C3%A9&uploads=");
}

}  // namespace
}  // namespace bulkhead::test
