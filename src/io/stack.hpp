#pragma once
#include <sonde/dictionary/columns.hpp>

#include "io/array.hpp"

/// Arrays that hold many fields on the same cells. Nothing here is collective.
namespace sonde {

/// One array, whose consecutive axes `axes` count its fields. The others span the cells.
struct StackLayer {
  /// A stack may have more files than a process may hold open.
  std::function<std::shared_ptr<const Array>()> open;
  std::vector<Index> shape;
  Range axes;

  [[nodiscard]] Index fields() const;
  [[nodiscard]] std::vector<Index> cell_shape() const;
};
[[nodiscard]] StackLayer layer_of(const std::shared_ptr<const Array>& array, Range axes);

/// The fields of several layers, one layer after the other.
using Stack = std::vector<StackLayer>;
[[nodiscard]] Index stacked_fields(const Stack& stack);

/// Gets the position of a field among those asked for, and its values from `first_cell` on, which
/// it may overwrite. It returns false to stop.
using FieldVisitor =
    std::function<bool(Index position, Index first_cell, std::span<double> values)>;
/// Reads `cells` of the ascending `fields`, in the order that suits the files.
void visit_fields(const Stack& stack, std::span<const Index> fields, Range cells,
                  const FieldVisitor& visit);

struct LoadedFields {
  /// For each field, how many of the candidates have NaN.
  std::vector<Index> gaps;
  double greatest = 0;
  /// False if single precision rounded a value, at which the loading stopped.
  bool exact = true;
};
/// Stores `fields` at the candidates, as the columns of `out` from `first_column` on.
[[nodiscard]] LoadedFields load_fields(const Stack& stack, std::span<const Index> fields,
                                       const Candidates& local, PackedTiles& out,
                                       Index first_column = 0);
/// Every field of an array. Throws InputError if a candidate has NaN.
[[nodiscard]] Columns load_whole_fields(const std::shared_ptr<const Array>& array, Range axes,
                                        const Candidates& local);

}  // namespace sonde
