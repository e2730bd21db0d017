#pragma once
#include <hdf5.h>

#include <sonde/parallel/comm.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

/// What the writer and the reader of results share.
namespace sonde::hdf5 {

/// A failed call, with the library's own account of it.
class Error : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Returns a status, count or identifier unless it is negative.
hid_t check(hid_t status);

/// The sole owner of an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(const Handle&) = delete;
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  /// Closing a file writes to it, so it can fail.
  void close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }
  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_;
};

/// Keeps the library from printing its error stack, for as long as it lives.
class Quiet {
 public:
  Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet();

 private:
  H5E_auto2_t printer_ = nullptr;
  void* stream_ = nullptr;
};

/// A scalar for an empty shape.
[[nodiscard]] Handle dataspace(std::span<const Index> shape);
/// UTF-8 of any length.
[[nodiscard]] Handle text_type();
/// Through MPI-IO if `comm` has several ranks.
[[nodiscard]] Handle file_access(Comm comm = {});
/// Creates the groups above it too. The values are left unwritten.
[[nodiscard]] Handle create_dataset(hid_t file, const std::string& path, hid_t type,
                                    std::span<const Index> shape);

/// How netCDF marks a dimension scale that gives a length and has no values.
inline constexpr std::string_view bare_dimension =
    "This is a netCDF dimension but not a netCDF variable.";

}  // namespace sonde::hdf5
