#pragma once
#include <sonde/linalg/sparse.hpp>
#include <sonde/space/space.hpp>

namespace sonde {

/// A space's kernel on a mesh, applied to functionals: sparse rows, with one column for each cell's
/// position.
class MeshKernel {
 public:
  virtual ~MeshKernel() = default;

  /// Collective; all ranks pass the same one row. The kernel between it and this rank's cells.
  [[nodiscard]] virtual std::vector<double> representer(const SparseRows& functional) const = 0;
  /// The same with a column for each functional, wherever the space's kernel exists.
  [[nodiscard]] virtual std::unique_ptr<KernelColumns> representers(
      const std::vector<SparseRows>& functionals) const = 0;
  /// Collective. The kernel within each run of `group` of this rank's functionals: group * group
  /// values a run.
  [[nodiscard]] virtual std::vector<double> forms(const SparseRows& functionals,
                                                  Index group) const = 0;
  /// Space::rounding for functionals f of at most `terms` cells, whose sums cancel by at most
  /// `cancellation`: sum |f_i| sqrt(k_ii) <= cancellation * sqrt(k(f, f)).
  [[nodiscard]] virtual double functional_rounding(Index terms, double cancellation) const = 0;
};

/// The space's own, if it is a MeshKernel; otherwise one that sums the kernel's values.
[[nodiscard]] std::shared_ptr<const MeshKernel> mesh_kernel(std::shared_ptr<const Space> space,
                                                            const Dictionary& cells);

}  // namespace sonde
