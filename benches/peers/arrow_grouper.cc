// Runs Arrow C++'s Grouper for `cargo xtask bench --peers`, linked to the libraries in pyarrow.
//
// Standard input is an IPC stream of key columns, then one byte per request: 't' maps all batches
// from an empty table and prints the number of groups, and 'c' prints the checksum of the ids.

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/io/stdio.h>
#include <arrow/ipc/api.h>

#include <iostream>

using arrow::compute::ExecBatch;

arrow::Result<uint64_t> MapKeys(const std::vector<ExecBatch>& batches, bool wants_checksum) {
  ARROW_ASSIGN_OR_RAISE(auto grouper, arrow::compute::Grouper::Make(batches[0].GetTypes()));
  // Its ids are not in first-seen order, so the checksum renumbers them.
  std::vector<uint64_t> renumbered;
  uint64_t seen = 0, checksum = 0;
  for (const auto& batch : batches) {
    ARROW_ASSIGN_OR_RAISE(auto ids, grouper->Consume(arrow::compute::ExecSpan(batch)));
    if (!wants_checksum) continue;
    renumbered.resize(grouper->num_groups());
    for (int64_t row = 0; row < batch.length; ++row) {
      auto& id = renumbered[ids.array()->GetValues<uint32_t>(1)[row]];
      if (id == 0) id = ++seen;
      checksum = checksum * 31 + id - 1;
    }
  }
  return wants_checksum ? checksum : grouper->num_groups();
}

int main() {
  std::ios::sync_with_stdio(false);
  if (!arrow::compute::Initialize().ok()) return 1;
  arrow::io::StdinStream input;
  auto reader = arrow::ipc::RecordBatchStreamReader::Open(&input).ValueOrDie();
  std::vector<ExecBatch> batches;
  for (const auto& batch : reader->ToRecordBatches().ValueOrDie()) batches.emplace_back(*batch);
  for (char request; std::cin.get(request);) {
    auto answer = MapKeys(batches, request == 'c');
    std::cout << (answer.ok() ? std::to_string(*answer) : "refused") << std::endl;
  }
}
