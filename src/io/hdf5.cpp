#include "io/hdf5.hpp"

#include <vector>

namespace sonde::hdf5 {

hid_t check(hid_t status) {
  if (status >= 0) return status;
  std::string cause = "HDF5 gave no reason";
  const auto keep_deepest = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_deepest, &cause);
  std::erase(cause, '\n');
  throw Error(cause);
}

Quiet::Quiet() {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &stream_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() { H5Eset_auto2(H5E_DEFAULT, printer_, stream_); }

Handle dataspace(std::span<const Index> shape) {
  if (shape.empty()) return Handle(H5Screate(H5S_SCALAR));
  const std::vector<hsize_t> lengths(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Handle file_access(Comm comm) {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // The 1.10 format checksums its metadata, and refuses to open a file whose writer was killed.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  // Results never change once they have their name, and many cluster file systems have no locks.
  check(H5Pset_file_locking(access, false, true));
  check(H5Pset_sieve_buf_size(access, 0));
  if (comm.size() > 1) check(H5Pset_fapl_mpio(access, comm.handle(), MPI_INFO_NULL));
  return access;
}

Handle create_dataset(hid_t file, const std::string& path, hid_t type,
                      std::span<const Index> shape) {
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(links, 1));
  check(H5Pset_char_encoding(links, H5T_CSET_UTF8));
  return Handle(
      H5Dcreate2(file, path.c_str(), type, dataspace(shape), links, H5P_DEFAULT, H5P_DEFAULT));
}

}  // namespace sonde::hdf5
