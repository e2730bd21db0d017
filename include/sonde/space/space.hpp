#pragma once
#include <memory>
#include <sonde/dictionary/dictionary.hpp>
#include <sonde/parallel/registry.hpp>

namespace sonde {

/// The kernel's columns at some centres: one for each reading of each centre, centre by centre.
class KernelColumns {
 public:
  virtual ~KernelColumns() = default;
  /// Not collective. out_j = k(reading `reading` of the tile's rows, column `columns.begin + j`).
  /// The tile holds candidates of this rank, or the centres themselves.
  virtual void fill(const Tile& tile, Index reading, Range columns, double* out) const = 0;
};

/// A Hilbert space V, seen through the kernel of its candidates' readings.
class Space {
 public:
  virtual ~Space() = default;

  /// m, the readings that one candidate gives.
  [[nodiscard]] virtual Index readings() const { return 1; }
  /// Column a * m + b of `out` is the kernel between each candidate's readings a and b.
  virtual void diagonal(const Tile& tile, double* out) const = 0;
  /// Collective on the dictionary's ranks if solves_columns(); otherwise local and cheap.
  /// The result must not outlive the space.
  [[nodiscard]] virtual std::unique_ptr<KernelColumns> columns(const Points& centres) const = 0;
  /// Whether each new column costs a collective solve, so that none is asked for on a guess.
  [[nodiscard]] virtual bool solves_columns() const { return false; }
  /// Whether computing a kernel value again is faster than fetching it from memory.
  [[nodiscard]] virtual bool cheap() const { return false; }

  /// A bound on the error of a computed k(x,y), relative to sqrt(k(x,x) k(y,y)).
  [[nodiscard]] virtual double rounding() const = 0;
  /// The space without its readings' noise.
  [[nodiscard]] virtual const Space& signal() const { return *this; }
};

/// k(rows, centres), with reading a of point i at position i * m + a. `rows` must be the centres,
/// or candidates of this rank.
[[nodiscard]] Matrix kernel_matrix(const KernelColumns& columns, Index readings,
                                   const Candidates& rows, Range range);
/// k(points, points). Collective if the space solves for its columns.
[[nodiscard]] Matrix kernel_matrix(const Space& space, const Points& points);

/// Makes the space that `space.kind` names. It may attach blocks to the dictionary.
using SpaceMaker = std::shared_ptr<const Space> (*)(Settings& job, Dictionary& dictionary);

}  // namespace sonde
