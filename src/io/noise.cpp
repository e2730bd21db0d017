#include <fmt/ranges.h>

#include <cmath>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/correlated_noise.hpp>
#include <sonde/space/noise.hpp>

#include "io/dictionary_file.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

/// Its square, times the most points, is still finite.
constexpr double greatest_noise = 1e100;

std::string describe_noisy_point(const Tile& tile, Index row) {
  std::vector<double> place(tile.candidates().axes());
  for (Index axis = 0; axis < std::ssize(place); ++axis) {
    place[axis] = column(tile[Block::coordinates], axis)[row];
  }
  return fmt::format("the point ({:g})", fmt::join(place, ", "));
}

/// Block::noise from the formula in `space.noise`, the same for each reading of a site.
std::shared_ptr<const TileSource> noise_variances(Settings& job, const Dictionary& dictionary,
                                                  Index readings, double factor) {
  const auto levels = formula_block(job, "space.noise", dictionary);
  const auto variances =
      std::make_shared<TileArray>(dictionary.comm(), dictionary.rows(), readings);
  dictionary.comm().agree([&] {
    for (Index number = 0; number < dictionary.tiles(); ++number) {
      const Tile tile = dictionary.tile(number);
      const double* level = levels->tile(number);
      for (Index row = 0; row < tile.rows(); ++row) {
        if (std::isnan(level[row]) || level[row] < 0 || level[row] > greatest_noise) {
          job.fail("space.noise", "is {} at {}; expected a standard deviation of at least 0",
                   level[row], describe_noisy_point(tile, row));
        }
        for (Index reading = 0; reading < readings; ++reading) {
          column(variances->tile(number), reading)[row] = factor * level[row] * level[row];
        }
      }
    }
  });
  return variances;
}

void attach_noise_formula(Settings& job, Problem& problem, double factor) {
  const Index readings = problem.space->readings();
  Dictionary& dictionary = problem.dictionary;
  dictionary.attach(Block::noise, noise_variances(job, dictionary, readings, factor));
  problem.furnishers.emplace_back([=, geometry = dictionary.geometry()](Points& points) mutable {
    const Dictionary own(MPI_COMM_SELF, points, geometry);
    points.attach(Block::noise, noise_variances(job, own, readings, factor));
  });
}

/// The space that `space.noise_kernel` names, with the length and smoothness of the noise.
std::shared_ptr<const Space> noise_space(Settings& job, const std::string& kind,
                                         Dictionary& dictionary) {
  Settings own{{"space.kind", kind}};
  own.set_origin(job.origin() + ": space.noise_kernel");
  if (job.has("space.domain")) own.set("space.domain", job.value("space.domain"));
  if (kind == "matern" || kind == "gaussian") {
    own.set("space.length", job.positive("space.noise_length"));
  }
  if (kind == "matern") own.set("space.smoothness", job.value("space.noise_smoothness", 0.5));
  return Registered<SpaceMaker>::chosen(own, "space.kind")(own, dictionary);
}

/// Noise that is only bounded at each of n readings has a squared norm of up to n.
double bounded_noise_factor(Settings& job, Index readings) {
  if (!job.has("space.noise_points")) {
    if (!job.has("design.points")) {
      job.fail("space.noise_points", "bounded noise needs the number of readings; set this key");
    }
    job.set("space.noise_points", readings * job.integer("design.points", 1, limits::points));
  }
  return static_cast<double>(job.integer("space.noise_points", 1, readings * limits::points));
}

void add_noise(Settings& job, Problem& problem) {
  if (!job.has("space.noise")) {
    for (const auto& [key, value] : job.values()) {
      if (key.starts_with("space.noise_")) job.fail(key, "has no effect without space.noise");
    }
    return;
  }
  const std::string kernel =
      job.choice("space.noise_kernel",
                 {"white", "bounded", "matern", "gaussian", "h1", "h10", "h1-gauss"}, "white");
  const Index readings = problem.space->readings();
  const double factor = kernel == "bounded" ? bounded_noise_factor(job, readings) : 1;
  double variance = 0;
  if (job.value("space.noise").as<Value::List>() != nullptr) {
    job.fail("space.noise",
             "expected a number, a formula or a variable; a list, with one value "
             "for each point of the design, is for fit");
  } else if (job.value("space.noise").number()) {
    variance = factor * std::pow(job.number("space.noise", 0, greatest_noise), 2);
    if (variance == 0) return;
  } else {
    attach_noise_formula(job, problem, factor);
  }
  if (kernel == "white" || kernel == "bounded") {
    problem.space = with_noise(problem.space, variance);
    return;
  }
  if (readings > 1) {
    job.fail("space.noise_kernel", "{} needs one reading a site; these have {}", kernel, readings);
  }
  problem.space =
      with_correlated_noise(problem.space, noise_space(job, kernel, problem.dictionary), variance);
}

const JobKeys noise_keys{"space.noise", "space.noise_kernel", "space.noise_length",
                         "space.noise_smoothness", "space.noise_points"};
const Registered<ProblemModifier> noise_entry("50-noise", add_noise);

}  // namespace
}  // namespace sonde
