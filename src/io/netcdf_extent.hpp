#pragma once
#include "io/file.hpp"

namespace sonde {

/// The size that an open file in a classic netCDF format has when it is whole. The library itself
/// reads zeros past the end of a truncated one.
[[nodiscard]] Index classic_netcdf_bytes(int id, const File& file);

}  // namespace sonde
