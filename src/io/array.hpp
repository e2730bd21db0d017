#pragma once
#include <filesystem>
#include <memory>
#include <optional>
#include <sonde/parallel/comm.hpp>
#include <span>
#include <string>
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
  [[nodiscard]] virtual std::vector<std::string> dimension_names() const = 0;
  [[nodiscard]] virtual std::optional<std::string> text_attribute(
      const std::string& name) const = 0;
  /// The values with flat C-order indices in `range`, unpacked by scale_factor and add_offset,
  /// with NaN for missing ones.
  virtual void read(Range range, std::span<double> out) const = 0;
};

class ArrayFile {
 public:
  virtual ~ArrayFile() = default;
  /// One empty name for a format that holds a single array.
  [[nodiscard]] virtual std::vector<std::string> variables() const = 0;
  /// An empty name means the only data variable; if there are several, the error lists them.
  /// The array stays usable after this object is gone.
  [[nodiscard]] virtual std::shared_ptr<const Array> open(const std::string& variable) const = 0;
};

[[nodiscard]] std::unique_ptr<ArrayFile> open_arrays(const std::filesystem::path& path);

}  // namespace sonde
