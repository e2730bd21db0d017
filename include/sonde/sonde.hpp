#pragma once
#include <petscmat.h>

#include <sonde/certificate/certificate.hpp>
#include <sonde/select/select.hpp>

/// Designs for a program that already runs PETSc; see docs/library.md.
///
/// Everything here is collective on the candidates' communicator, and on no other. It leaves MPI
/// and PETSc running, catches no signal, prints nothing, and neither reads nor changes the options.
/// Bad input throws InputError on all those ranks. Destroy what it returns before PetscFinalize.
namespace sonde {

/// This rank of `comm`, which may be any MPI_Comm, holds `rows` candidates, numbered in rank order
/// like the rows of a Mat. `coordinates` lists them point by point, as a DM does; it may be left
/// out on all ranks.
[[nodiscard]] Dictionary local_candidates(Comm comm, Index rows,
                                          std::span<const double> coordinates = {});

/// Fields have one value a candidate and the norm sqrt(u'Mu), with M = `inner_product`, and lie
/// near the span of the columns of `basis`. Both are assembled, have the candidates' rows, and are
/// copied. A null `inner_product` is the identity.
[[nodiscard]] Problem mesh_problem(Dictionary candidates, Mat inner_product, Mat basis);

/// k(x, y): symmetric, positive semi-definite, and the same on every rank.
using Kernel = std::function<double(std::span<const double> x, std::span<const double> y)>;

/// Fields lie near the span of the kernel's leading `dimension` eigenfunctions. `rounding` bounds
/// the error of a computed k(x,y), relative to sqrt(k(x,x) k(y,y)); the certificate allows for it.
[[nodiscard]] Problem kernel_problem(Dictionary candidates, Kernel kernel, Index dimension,
                                     double rounding = 1e-14);

/// The same on every rank.
struct CertifiedDesign {
  std::vector<Index> indices;  ///< Of the chosen candidates, fixed ones first.
  Certificate certificate;
  bool target_met = true;  ///< Whether mu is at most the request's, or finite if it names none.
};

/// The least mu for `request.points`, or the fewest points for `request.mu`.
[[nodiscard]] CertifiedDesign design(const Problem& problem, Request request);

/// The certificate of the candidates with these indices. All ranks pass the same.
[[nodiscard]] Certificate certify(const Problem& problem, std::span<const Index> indices);

}  // namespace sonde
