#pragma once
#include <filesystem>

#include "io/results.hpp"

namespace sonde {

/// OUT.xdmf for OUT.h5.
[[nodiscard]] std::filesystem::path xdmf_path(const std::filesystem::path& results_path);

/// Collective. Adds /xdmf/points, the places of a point cloud's fields, which write_xdmf refers to.
/// Call it before write_results.
void add_xdmf_points(Results& results);

/// Collective. Describes, for ParaView, the design's points and the fields on a point cloud.
void write_xdmf(Comm comm, const std::filesystem::path& results_path, const Results& results);

}  // namespace sonde
