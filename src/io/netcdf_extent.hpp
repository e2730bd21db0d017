#pragma once
#include "io/file.hpp"

namespace sonde {

/// The size that the header of a classic netCDF file promises. Throws InputError if the header is
/// damaged. netCDF's library reads zeros past the end of a file, and trusts its header's lengths.
[[nodiscard]] Index classic_netcdf_bytes(const File& file);

}  // namespace sonde
