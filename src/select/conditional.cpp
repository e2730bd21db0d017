#include "select/conditional.hpp"

#include <algorithm>
#include <sonde/linalg/dense.hpp>

namespace sonde {
namespace {

/// The factor times the envelope, at row i.
[[gnu::always_inline]] inline double conditional_chance(Conditional conditional,
                                                        Residuals::State state, Index i,
                                                        double envelope) {
  const double p = state.p[i];
  if (conditional == Conditional::admitted) {
    return p > -std::numeric_limits<double>::infinity() ? envelope : 0;
  }
  if (conditional == Conditional::power) return p > 0 ? p : 0;
  const double base = conditional == Conditional::improving ? 1 : 0;
  const double chance = (base + (std::max(state.s[i], 0.0) / p)) * envelope;
  return p > 0 ? chance : 0;
}

SONDE_VECTORISED void conditional_chances(Conditional conditional, Residuals::State state,
                                          const double* envelope, double* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) {
    out[i] = conditional_chance(conditional, state, i, envelope[i]);
  }
}

}  // namespace

ConditionalDraws::ConditionalDraws(const Dictionary& dictionary, const Picks& picks,
                                   const Constraints& constraints, Storage storage)
    : dictionary_(&dictionary), picks_(&picks), constraints_(&constraints), storage_(storage) {}

void ConditionalDraws::start(Random random, Position position) {
  rewind();
  random_ = random;
  position_ = position;
}

void ConditionalDraws::rewind() {
  offers_.envelope = nullptr;
  position_.bound_until = 0;
  rewound_ = true;
}

std::optional<Points> ConditionalDraws::next(Conditional conditional, const Density& envelope,
                                             Index patience) {
  if (envelope.mass() == 0) return {};
  // An accepted offer has the law of a pass's draw, so giving up on offers changes no law.
  auto point = patience > 0 ? by_thinning(conditional, envelope, patience) : std::nullopt;
  return point ? point : by_pass(conditional, envelope);
}

void ConditionalDraws::stop_storing() {
  storage_ = Storage::recomputed;
  if (residuals_) residuals_->stop_storing();
}

double ConditionalDraws::bound(Conditional conditional) {
  if (conditional != Conditional::improving) return 1;
  if (picks_->size() >= position_.bound_until) {
    const Matrix& gramian = picks_->gramian();
    position_.bound = 1 / std::max(eigenvalues(gramian).front(), 1e-300);
    position_.bound_until = picks_->size() + 1 + (gramian.rows() / 64);
  }
  return position_.bound;
}

void ConditionalDraws::make_offers(const Density& envelope) {
  constexpr Index fewest = 2 * tile_rows;
  const Index most = std::clamp<Index>((Index{1} << 22) / (picks_->size() + 1), fewest, 8192);
  const Index count =
      offers_.envelope == &envelope ? std::min(2 * offers_.numbers.size(), most) : fewest;
  offers_.envelope = &envelope;
  offers_.numbers = {position_.offer, position_.offer + count};
  offers_.own.clear();
  std::vector<Index> rows;
  for (const auto [number, row] : envelope.locate(random_, offers_.numbers)) {
    if (rows.empty() || rows.back() != row) rows.push_back(row);
    offers_.own.push_back(
        {number, std::ssize(rows) - 1, envelope.values().tile(row / tile_rows)[row % tile_rows]});
  }
  std::ranges::sort(offers_.own, {}, &Offers::Offer::number);
  offers_.residuals.emplace(part_of(*dictionary_, rows), *picks_, *constraints_, Storage::stored);
}

std::optional<Points> ConditionalDraws::by_thinning(Conditional conditional,
                                                    const Density& envelope, Index patience) {
  const double most = bound(conditional);
  const Random thresholds = random_.stream(0);
  const Index give_up = position_.offer + patience;
  while (position_.offer < give_up) {
    if (offers_.envelope != &envelope || position_.offer >= offers_.numbers.end) {
      make_offers(envelope);
    }
    Residuals& residuals = offers_.residuals.value();
    residuals.catch_up();
    const auto accepted = [&](const Offers::Offer& offer) {
      return thresholds.uniform(offer.number) * most * offer.envelope <
             conditional_chance(conditional, residuals.state(offer.row / tile_rows),
                                offer.row % tile_rows, offer.envelope);
    };
    const auto unused =
        std::ranges::lower_bound(offers_.own, position_.offer, {}, &Offers::Offer::number);
    const auto own = std::find_if(unused, offers_.own.end(), accepted);
    const Index end = std::min(give_up, offers_.numbers.end);
    const Index own_number = own != offers_.own.end() ? own->number : end;
    position_.offer = std::min(end, dictionary_->comm().min(own_number));
    if (position_.offer == end) continue;
    std::vector<Index> rows;
    if (own_number == position_.offer) rows.push_back(own->row);
    ++position_.offer;
    return residuals.dictionary().gather(rows);
  }
  return {};
}

std::optional<Points> ConditionalDraws::by_pass(Conditional conditional, const Density& envelope) {
  if (!residuals_) {
    residuals_.emplace(*dictionary_, *picks_, *constraints_, storage_);
  } else if (rewound_) {
    residuals_->rewind();
  }
  rewound_ = false;
  Residuals& residuals = *residuals_;
  residuals.catch_up();
  ++passes_;
  const Density density(*dictionary_, computed_block(1, [&](Index tile, double* out) {
    conditional_chances(conditional, residuals.state(tile), envelope.values().tile(tile), out);
  }));
  normaliser_ = density.mass() / envelope.mass();
  if (density.mass() == 0) return {};
  const Index number = position_.offer++;
  return density.draw(random_, {number, number + 1});
}

}  // namespace sonde
