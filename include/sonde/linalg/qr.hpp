#pragma once
#include <sonde/linalg/dense.hpp>

namespace sonde {

struct ThinQr {
  Matrix q;  ///< Orthonormal columns, as many as the matrix had.
  Matrix r;  ///< Square and upper triangular.
};

/// By Householder reflections. `tall` has at least as many rows as columns.
[[nodiscard]] ThinQr thin_qr(Matrix tall);

}  // namespace sonde
