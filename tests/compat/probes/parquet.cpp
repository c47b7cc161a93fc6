// Parquet: writes a column, and reads it
// conda: libparquet
// flags: -std=c++20 -lparquet -larrow
// answer: 42

#include <arrow/io/memory.h>
#include <parquet/column_reader.h>
#include <parquet/column_writer.h>
#include <parquet/file_reader.h>
#include <parquet/file_writer.h>

#include "probe.h"

const char* probe() {
  using namespace parquet;
  const auto root = schema::GroupNode::Make("row", Repetition::REQUIRED,
                                            {schema::Int32("n", Repetition::REQUIRED)});
  const auto sink = ::arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto writer =
      ParquetFileWriter::Open(sink, std::static_pointer_cast<schema::GroupNode>(root));
  const int32_t written = 42;
  static_cast<Int32Writer*>(writer->AppendRowGroup()->NextColumn())
      ->WriteBatch(1, nullptr, nullptr, &written);
  writer->Close();
  const auto reader = ParquetFileReader::Open(
      std::make_shared<::arrow::io::BufferReader>(sink->Finish().ValueOrDie()));
  const auto column = std::static_pointer_cast<Int32Reader>(reader->RowGroup(0)->Column(0));
  int32_t value = 0;
  int64_t count = 0;
  column->ReadBatch(1, nullptr, nullptr, &value, &count);
  return answer("%d", value);
}
