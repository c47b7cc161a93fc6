// Xapian: indexes a text, and searches it
// debian: libxapian-dev
// flags: -lxapian
// answer: 1

#include <xapian.h>

#include "probe.h"

const char* probe() {
  Xapian::WritableDatabase index(answer("%s/index", new_folder()));
  Xapian::Document document;
  Xapian::TermGenerator terms;
  terms.set_document(document);
  terms.index_text(TEXT);
  index.add_document(document);
  index.commit();
  Xapian::Enquire search(index);
  search.set_query(Xapian::Query("not"));
  return answer("%u", search.get_mset(0, 10).size());
}
