#include <lapacke.h>

#include <array>
#include <sonde/linalg/least_eigen.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {

Eigenpair least_eigenpair(Matrix symmetric) {
  const auto size = static_cast<int>(symmetric.rows());
  std::vector<double> values(size);
  std::vector<double> vector(size);
  std::array<int, 2> support{};
  int found = 0;
  const int status =
      LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', size, symmetric.data(), size, 0, 0, 1, 1, 0,
                     &found, values.data(), vector.data(), size, support.data());
  if (status != 0) throw SolverError("an eigenvalue solve failed (dsyevr gave {})", status);
  return {values.front(), std::move(vector)};
}

}  // namespace sonde
