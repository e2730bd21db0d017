#pragma once
#include <sonde/select/select.hpp>

/// Random designs. See docs/studies.md for their laws.
namespace sonde {

enum class Sampling : std::uint8_t { christoffel, volume, volume_rescaled, sivs };

struct SamplerOptions {
  Sampling sampling = Sampling::sivs;
  /// For volume and sivs: how often each point is removed and drawn again.
  Index gibbs_sweeps = 0;
  /// It draws at least this many, even if fewer reach the request's mu.
  Index least_points = 0;
  /// How many of its envelope's draws a conditional draw thins before it makes a pass over the
  /// dictionary. The law is the same for any value; the default follows the dictionary's size.
  std::optional<Index> patience;
};

/// Draws designs for one problem and request. All is collective, and gives the same points on any
/// rank count.
class Sampler {
 public:
  /// Throws InputError for candidates with several readings, and for volume_rescaled under a
  /// spacing or budget.
  Sampler(const Problem& problem, const Request& request, const SamplerOptions& options);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  /// `random` replaces the request's.
  [[nodiscard]] Selection draw(Random random);
  /// With a patience of 0, the normaliser of each conditional density of the last design: for sivs,
  /// the mean of q or of 1 + r under the reference measure.
  [[nodiscard]] const std::vector<double>& normalisers() const;

 private:
  class Chain;
  std::unique_ptr<Chain> chain_;
};

/// Collective. Eta-greedy selection among the points of `pool` that follow the fixed ones.
[[nodiscard]] Selection subsample_greedily(const Problem& problem, const Request& request,
                                           const Points& pool);

/// Collective. Draws by sivs until mu <= 1 + (target - 1) / beta, then subsamples that draw.
/// Without a target it takes 2. It draws at least beta times the points that are asked for.
[[nodiscard]] Selection select_sivs_greedy(const Problem& problem, const Request& request,
                                           double beta);

/// The sampler that a method's name stands for, with its keys; nothing for any other method.
[[nodiscard]] std::optional<SamplerOptions> read_sampler(Settings& job, const std::string& method);

}  // namespace sonde
