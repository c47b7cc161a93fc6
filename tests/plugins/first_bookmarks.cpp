// Stores a position as the first release's file-lines did. A fixture cannot, since it holds an
// inode.
#include <sys/stat.h>

#include <bulkhead/bulkhead.hpp>
#include <fstream>

namespace {

struct Bookmark {
  /// A path, an offset, a line number and the file's first KiB.
  std::tuple<std::string, std::int64_t, std::int64_t, std::string> parts;
};

}  // namespace

template <>
struct bulkhead::Serializer<Bookmark> {
  using Stored = decltype(Bookmark::parts);
  static constexpr const char* name = "bookmark";
  static Stored save(const Bookmark& bookmark) { return bookmark.parts; }
  static Bookmark load(const Stored& stored) { return {stored}; }
};

namespace {

using namespace bulkhead;

/// Marks the file `path` as read to its end.
class FirstBookmarks : public Spout {
  void open(Context& context) override {
    context.declare_rewinding();
    const std::string path = context.config().get<std::filesystem::path>("path");
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) throw Error("there is no " + path);
    std::ifstream file(path);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    context.table<std::int64_t, Bookmark>("positions")
        .set(static_cast<std::int64_t>(status.st_ino),
             {{path, status.st_size, std::ranges::count(text, '\n'), text.substr(0, 1024)}});
  }

  Poll next_tuple(SpoutCollector& /*out*/) override { return Poll::done; }
};
BULKHEAD_SPOUT(FirstBookmarks, "first-bookmarks", "line");

}  // namespace
