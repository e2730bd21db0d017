#include <lapacke.h>

#include <algorithm>
#include <sonde/linalg/qr.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {

ThinQr thin_qr(Matrix tall) {
  Matrix r(tall.cols(), tall.cols());
  if (tall.cols() == 0) return {std::move(tall), std::move(r)};
  const auto rows = static_cast<int>(tall.rows());
  const auto cols = static_cast<int>(tall.cols());
  std::vector<double> factors(cols);
  int status = LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, cols, tall.data(), rows, factors.data());
  if (status == 0) {
    for (Index j = 0; j < cols; ++j) std::copy_n(tall.col(j).data(), j + 1, r.col(j).data());
    status = LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, cols, cols, tall.data(), rows, factors.data());
  }
  if (status != 0) throw SolverError("the QR decomposition failed with status {}", status);
  return {std::move(tall), std::move(r)};
}

}  // namespace sonde
