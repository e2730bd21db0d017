#pragma once
#include <sonde/space/space.hpp>

namespace sonde {

/// The norm on one axis. h1 and h10 are those of [-1, 1], to which each axis is mapped.
enum class Sobolev : std::uint8_t {
  h1,        ///< The mean of u^2 + u'^2.
  h10,       ///< The mean of u'^2, with u = 0 at both ends.
  h1_gauss,  ///< u^2 + u'^2 under N(0, 1); the box only cuts the candidates off.
};

/// The tensor product of one Sobolev space on each axis of a box.
class SobolevSpace final : public Space {
 public:
  SobolevSpace(Sobolev kind, Box box);

  [[nodiscard]] Sobolev kind() const { return kind_; }
  [[nodiscard]] const Box& box() const { return box_; }

  void diagonal(const Tile& tile, double* out) const override;
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override;
  [[nodiscard]] bool cheap() const override { return box_.size() <= 8; }
  [[nodiscard]] double rounding() const override;

  /// On each axis the kernel is f(min(x,y)) g(max(x,y)). Returns the columns f, g of each axis in
  /// turn, which last until the next call.
  [[nodiscard]] const double* factors(const Tile& tile) const;

 private:
  Sobolev kind_;
  Box box_;
  TileBuffer factors_;
  TileBuffer factored_;  ///< The coordinates that `factors_` belong to.
};

/// `space.domain` for that many axes, with the default of the job's `space.kind`.
[[nodiscard]] Box read_domain(Settings& job, Index axes);

/// Throws InputError naming the first of `points` outside the box. Not collective.
void require_inside(const Box& box, const Candidates& points, const std::string& origin);

}  // namespace sonde
