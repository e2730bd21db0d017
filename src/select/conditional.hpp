#pragma once
#include <optional>
#include <sonde/select/density.hpp>
#include <sonde/select/select.hpp>

namespace sonde {

/// The chance of a candidate given the picks, as a factor on an envelope that the picks leave
/// alone. Each factor is bounded, which lets a draw thin the envelope's own draws and skip the
/// pass.
enum class Conditional : std::uint8_t {
  admitted,   ///< 1 where the constraints leave the candidate open.
  power,      ///< p / k(y,y) <= 1, on the envelope k(y,y).
  spanning,   ///< q <= 1: a function of V_d that vanishes at the picks is orthogonal to them.
  improving,  ///< 1 + r <= mu^2, since G + g g' <= I.
};

/// Draws one candidate after another, given the picks so far. All is collective.
class ConditionalDraws {
 public:
  /// What the next draw depends on, besides the picks.
  struct Position {
    Index offer = 0;        ///< The first random number not yet used.
    double bound = 0;       ///< On 1 + r. It stays true while picks are added,
    Index bound_until = 0;  ///< and is tightened when there are this many.
  };

  /// The arguments must outlive it.
  ConditionalDraws(const Dictionary& dictionary, const Picks& picks, const Constraints& constraints,
                   Storage storage);

  void start(Random random, Position position);
  /// Call it after Picks::truncate.
  void rewind();
  /// Makes a pass after `patience` offers in vain. Nothing if no candidate has a chance.
  [[nodiscard]] std::optional<Points> next(Conditional conditional, const Density& envelope,
                                           Index patience);
  void stop_storing();

  [[nodiscard]] const Position& position() const { return position_; }
  [[nodiscard]] Storage storage() const { return storage_; }
  [[nodiscard]] Index passes() const { return passes_; }
  /// The factor's mean under the envelope, in the last draw that made a pass.
  [[nodiscard]] double normaliser() const { return normaliser_; }

 private:
  /// A run of the envelope's draws, with the residuals of the candidates among them.
  struct Offers {
    struct Offer {
      Index number;
      Index row;
      double envelope;
    };
    const Density* envelope = nullptr;
    Range numbers;
    std::vector<Offer> own;  ///< This rank's, in order.
    std::optional<Residuals> residuals;
  };

  void make_offers(const Density& envelope);
  [[nodiscard]] double bound(Conditional conditional);
  [[nodiscard]] std::optional<Points> by_thinning(Conditional conditional, const Density& envelope,
                                                  Index patience);
  [[nodiscard]] std::optional<Points> by_pass(Conditional conditional, const Density& envelope);

  const Dictionary* dictionary_;
  const Picks* picks_;
  const Constraints* constraints_;
  Storage storage_;
  Random random_{0};
  Position position_;
  Offers offers_;
  std::optional<Residuals> residuals_;
  bool rewound_ = false;
  Index passes_ = 0;
  double normaliser_ = 0;
};

}  // namespace sonde
