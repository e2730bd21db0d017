#pragma once
#include <sonde/parallel/comm.hpp>
#include <span>
#include <vector>

namespace sonde {

/// Consecutive rows of a sparse matrix. Columns ascend within a row.
struct SparseRows {
  std::vector<Index> starts{0};
  std::vector<Index> columns;
  std::vector<double> values;

  [[nodiscard]] Index rows() const { return static_cast<Index>(starts.size()) - 1; }
  [[nodiscard]] Index entries() const { return starts.back(); }
  [[nodiscard]] Index length(Index row) const { return starts[row + 1] - starts[row]; }
  [[nodiscard]] Index longest_row() const;
  [[nodiscard]] std::span<const Index> columns_of(Index row) const {
    return std::span(columns).subspan(starts[row], length(row));
  }
  [[nodiscard]] std::span<const double> values_of(Index row) const {
    return std::span(values).subspan(starts[row], length(row));
  }

  /// Adds an entry to the row that the next end_row() closes.
  void add(Index col, double value) {
    columns.push_back(col);
    values.push_back(value);
  }
  void end_row() { starts.push_back(static_cast<Index>(columns.size())); }
  void append_row(const SparseRows& other, Index row);
};

struct SparseEntry {
  Index row;
  Index col;
  double value;
};

/// Sums the entries that share a place, and drops zeros.
[[nodiscard]] SparseRows compress_entries(Index rows, std::span<const SparseEntry> entries);

/// Collective. Every rank's rows, in rank order, on rank 0.
[[nodiscard]] SparseRows gather_rows(Comm comm, SparseRows local);
/// Collective. Deals rank 0's rows out in order; this rank takes `count` of them.
[[nodiscard]] SparseRows scatter_rows(Comm comm, SparseRows all, Index count);

}  // namespace sonde
