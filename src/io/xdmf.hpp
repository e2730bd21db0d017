#pragma once
#include <filesystem>

#include "io/results.hpp"

namespace sonde {

/// OUT.xdmf for OUT.h5.
[[nodiscard]] std::filesystem::path xdmf_path(const std::filesystem::path& results_path);

/// Collective. Describes, for ParaView, the design's points and the fields of `results`, which
/// write_results has written to `results_path`.
void write_xdmf(Comm comm, const std::filesystem::path& results_path, const Results& results);

}  // namespace sonde
