// Arrow: parses CSV on its thread pool
// conda: libarrow
// flags: -std=c++20 -larrow
// answer: 2 rows of int64

#include <arrow/buffer.h>
#include <arrow/csv/reader.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>

#include "probe.h"

const char* probe() {
  namespace csv = arrow::csv;
  const auto input =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString("n\n1\n2\n"));
  const auto reader =
      csv::TableReader::Make(arrow::io::default_io_context(), input, csv::ReadOptions::Defaults(),
                             csv::ParseOptions::Defaults(), csv::ConvertOptions::Defaults());
  const auto table = reader.ValueOrDie()->Read().ValueOrDie();
  return answer("%ld rows of %s", table->num_rows(), table->field(0)->type()->ToString().c_str());
}
