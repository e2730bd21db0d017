#pragma once
#include "io/array.hpp"

namespace sonde {

/// The same values, with the checks that open_arrays promises.
[[nodiscard]] std::shared_ptr<const Array> screened_array(std::shared_ptr<const Array> raw,
                                                          std::optional<double> missing);

}  // namespace sonde
