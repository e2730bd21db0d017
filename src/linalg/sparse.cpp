#include <algorithm>
#include <numeric>
#include <sonde/linalg/sparse.hpp>
#include <sonde/parallel/parcels.hpp>

namespace sonde {
namespace {

std::vector<Index> lengths_of_rows(const SparseRows& matrix) {
  std::vector<Index> lengths(matrix.rows());
  for (Index row = 0; row < matrix.rows(); ++row) lengths[row] = matrix.length(row);
  return lengths;
}

std::vector<Index> starts_of_rows(const std::vector<Index>& lengths) {
  std::vector<Index> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  return starts;
}

}  // namespace

Index SparseRows::longest_row() const {
  Index longest = 0;
  for (Index row = 0; row < rows(); ++row) longest = std::max(longest, length(row));
  return longest;
}

void SparseRows::append_row(const SparseRows& other, Index row) {
  columns.insert(columns.end(), other.columns_of(row).begin(), other.columns_of(row).end());
  values.insert(values.end(), other.values_of(row).begin(), other.values_of(row).end());
  end_row();
}

SparseRows compress_entries(Index rows, std::span<const SparseEntry> entries) {
  std::vector<Index> lengths(rows);
  for (const SparseEntry& entry : entries) ++lengths[entry.row];
  std::vector<Index> ends = starts_of_rows(lengths);
  std::vector<std::pair<Index, double>> by_row(entries.size());
  for (const SparseEntry& entry : entries) by_row[ends[entry.row]++] = {entry.col, entry.value};

  SparseRows matrix;
  matrix.columns.reserve(entries.size());
  matrix.values.reserve(entries.size());
  for (Index row = 0; row < rows; ++row) {
    const auto end = by_row.begin() + ends[row];
    auto entry = end - lengths[row];
    std::sort(entry, end);
    while (entry != end) {
      const Index col = entry->first;
      double sum = 0;
      for (; entry != end && entry->first == col; ++entry) sum += entry->second;
      if (sum != 0) matrix.add(col, sum);
    }
    matrix.end_row();
  }
  return matrix;
}

SparseRows gather_rows(Comm comm, SparseRows local) {
  return {starts_of_rows(gather_to_root(comm, lengths_of_rows(local))),
          gather_to_root(comm, std::move(local.columns)),
          gather_to_root(comm, std::move(local.values))};
}

SparseRows scatter_rows(Comm comm, SparseRows all, Index count) {
  SparseRows local;
  local.starts = starts_of_rows(scatter_from_root(comm, lengths_of_rows(all), count));
  local.columns = scatter_from_root(comm, std::move(all.columns), local.entries());
  local.values = scatter_from_root(comm, std::move(all.values), local.entries());
  return local;
}

}  // namespace sonde
