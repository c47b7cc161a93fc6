// One of the two files that AWS's tools share, `credentials` or `config`. It is INI, with settings
// that may hold further settings:
//
//     [services local]
//     s3 =
//       endpoint_url = http://localhost:9000
//
// No error quotes a line, since any line may hold a key.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace bulkhead::repository {

class AwsProfileFile {
 public:
  /// By lower-case name, and a nested one as "s3.endpoint_url". No value is empty.
  using Settings = std::map<std::string, std::string>;

  /// A file that does not exist has no sections. Throws if it cannot be read or parsed.
  explicit AwsProfileFile(const std::filesystem::path& path);

  /// `name` is what stands in the brackets, such as "profile prod". Null if there is no such one.
  [[nodiscard]] const Settings* section(const std::string& name) const;

 private:
  std::map<std::string, Settings> sections_;
};

}  // namespace bulkhead::repository
