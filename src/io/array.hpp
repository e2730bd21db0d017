#pragma once
#include <filesystem>
#include <memory>
#include <optional>
#include <sonde/parallel/comm.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Numeric arrays in HDF5, netCDF, .npy and CSV files. Nothing here is collective, and each
/// failure is an InputError that names the file: call it inside Comm::agree.
namespace sonde {

class Array {
 public:
  virtual ~Array() = default;
  /// "file: variable", for messages.
  [[nodiscard]] virtual std::string origin() const = 0;
  [[nodiscard]] virtual std::vector<Index> shape() const = 0;
  /// Empty strings where the file has none.
  [[nodiscard]] virtual std::vector<std::string> dimension_names() const;
  [[nodiscard]] virtual std::optional<std::string> text_attribute(const std::string& name) const;
  /// The values with flat C-order indices in `range`, unpacked by scale_factor and add_offset,
  /// with NaN for missing ones.
  virtual void read(Range range, std::span<double> out) const = 0;
  /// Where a value stands, for messages: "file: variable[12, 1]" or "file: line 13, column y".
  [[nodiscard]] virtual std::string place(Index flat) const;

  [[nodiscard]] Index size() const;
  [[nodiscard]] std::vector<double> read_all() const;
};

class ArrayFile {
 public:
  virtual ~ArrayFile() = default;
  /// One empty name for a format that holds a single array.
  [[nodiscard]] virtual std::vector<std::string> variables() const = 0;
  /// Those that are neither scalars nor the coordinates or bounds of others.
  [[nodiscard]] virtual std::vector<std::string> data_variables() const { return variables(); }
  /// The names of a table's numeric columns, each of which `open` gives as a one-dimensional array.
  [[nodiscard]] virtual std::vector<std::string> columns() const { return {}; }
  /// An empty name means the only data variable; if there are several, the error lists them.
  /// The array stays usable after this object is gone.
  [[nodiscard]] virtual std::shared_ptr<const Array> open(const std::string& variable) const = 0;

  /// The file's spelling of a variable or column, matched in any letter case.
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
};

/// Its arrays refuse Inf, and a customary fill value such as -9999 or 1e20 that stands far from all
/// other values. `missing` is a further value to read as NaN; giving one, even NaN, also lets the
/// customary ones pass.
[[nodiscard]] std::unique_ptr<ArrayFile> open_arrays(const std::filesystem::path& path,
                                                     std::optional<double> missing = {});

/// A format, Registered under its name. A file that none recognises is a text table.
struct ArrayReader {
  /// By the file's first 4096 bytes.
  bool (*recognises)(std::string_view head);
  std::unique_ptr<ArrayFile> (*open)(const std::filesystem::path& path);
};

}  // namespace sonde
