#pragma once
#include <sonde/parallel/error.hpp>
#include <string_view>
#include <unordered_map>

#include "io/table.hpp"
#include "io/values.hpp"

/// The parts of read_values. Nothing here is collective.
namespace sonde {

/// The fields of one file or variable.
struct ValueBlock {
  std::string origin;
  Matrix readings;
  /// For each row of `readings`, whether the file has a place for it, even an empty one.
  std::vector<bool> listed;
  std::vector<std::string> labels;  ///< Empty if the file names no fields.
  std::vector<std::string> notes;
};

/// Finds a design's points by what a table says of them.
class PointFinder {
 public:
  explicit PointFinder(const DesignKeys& design);

  /// `id` may carry the apostrophe that keeps it from a spreadsheet's formulas.
  [[nodiscard]] std::optional<Index> by_id(std::string_view id) const;
  /// The row of the readings that a column's name means: an id, or "id:reading".
  [[nodiscard]] std::optional<Index> by_heading(std::string_view heading) const;
  /// The point of each row, from its id, or else its index, or else its coordinates. Whichever
  /// of these the table has must agree with the design.
  [[nodiscard]] std::vector<Index> of_rows(const TextTable& table) const;
  /// Whether of_rows has something to go by.
  [[nodiscard]] bool identifies_rows(const TextTable& table) const;
  /// The columns that say which point a row is, and the others that `show --csv` writes.
  [[nodiscard]] std::vector<bool> key_columns(const TextTable& table) const;
  /// "p3", or "p3:u" where a site has several readings.
  [[nodiscard]] std::string describe(Index reading_row) const;
  /// The greatest difference along an axis, as a share of the design's extent there.
  [[nodiscard]] double separation(std::span<const double> place, Index point) const;

 private:
  [[nodiscard]] std::optional<Index> id_column(const TextTable& table) const;
  [[nodiscard]] std::vector<Index> coordinate_columns(const TextTable& table) const;
  [[nodiscard]] std::vector<Index> rows_by_index(const TextTable& table, Index col) const;
  [[nodiscard]] Index nearest(std::span<const double> place) const;
  void check_index(const TextTable& table, Index row, Index col, Index point) const;
  void match_coordinates(const TextTable& table, std::vector<Index>& points) const;

  const DesignKeys* design_;
  std::unordered_map<std::string_view, Index> ids_;
  /// The design's size along each axis.
  std::vector<double> extents_;
};

[[nodiscard]] ValueBlock read_value_table(const std::filesystem::path& path,
                                          const ValueFiles& files, const DesignKeys& design);
[[nodiscard]] std::vector<ValueBlock> read_value_arrays(const std::filesystem::path& path,
                                                        const ValueFiles& files,
                                                        const DesignKeys& design);

/// The cells of the dictionary's own shape, if a whole field can be read at the design's points;
/// otherwise 0.
[[nodiscard]] Index whole_field_size(const DesignKeys& design);

}  // namespace sonde
