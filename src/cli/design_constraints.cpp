// The formulas of [constraints], as blocks of the dictionary.
#include <algorithm>
#include <bitset>
#include <cmath>

#include "cli/design.hpp"
#include "io/dictionary_file.hpp"

namespace sonde {
namespace {

const JobKeys constraint_formula_keys{"constraints.allowed", "constraints.forbidden",
                                      "constraints.cost"};

/// One bit a candidate: formulas are too slow for every pass, and doubles too large.
using AllowedBits = std::vector<std::bitset<tile_rows>>;

AllowedBits present_allowed_bits(const Dictionary& dictionary) {
  AllowedBits bits(dictionary.tiles());
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    const Tile tile = dictionary.tile(t);
    const double* allowed = tile[Block::allowed];
    for (Index i = 0; i < tile.rows(); ++i) bits[t][i] = allowed == nullptr || allowed[i] != 0;
  }
  return bits;
}

Index count_allowed_bits(Comm comm, const AllowedBits& bits) {
  Index count = 0;
  for (const auto& tile : bits) count += static_cast<Index>(tile.count());
  return comm.sum(count);
}

/// Clears the bits at which the formula's truth is not `wanted`. Returns how often that is so,
/// whether or not the bit was still set.
Index clear_unwanted_bits(const Dictionary& dictionary, const TileSource& formula, bool wanted,
                          AllowedBits& bits) {
  Index excluded = 0;
  dictionary.comm().agree([&] {
    for (Index t = 0; t < dictionary.tiles(); ++t) {
      const double* values = formula.tile(t);
      for (Index i = 0; i < dictionary.tile(t).rows(); ++i) {
        if ((std::abs(values[i]) > 0) == wanted) continue;
        bits[t][i] = false;
        ++excluded;
      }
    }
  });
  return dictionary.comm().sum(excluded);
}

}  // namespace

Index attach_allowed(Invocation& call, Dictionary& dictionary) {
  Settings& job = call.job;
  if (!job.has("constraints.allowed") && !job.has("constraints.forbidden")) {
    return dictionary.size();
  }
  const auto bits = std::make_shared<AllowedBits>(present_allowed_bits(dictionary));
  const bool starts_with_points = job.has("constraints.fixed") || job.has("design.extend");
  Index left = 0;
  for (const auto& [key, wanted] :
       {std::pair{"constraints.allowed", true}, {"constraints.forbidden", false}}) {
    if (!job.has(key)) continue;
    const Index excluded =
        clear_unwanted_bits(dictionary, *formula_block(job, key, dictionary), wanted, *bits);
    const char* hint =
        dictionary.geometry().geographic ? "; inbox() takes longitudes in any range" : "";
    if (excluded == 0) call.monitor.note(fmt::format("{} excludes no candidate{}.", key, hint));
    left = count_allowed_bits(call.comm, *bits);
    if (left > 0) continue;
    if (!starts_with_points) {
      job.fail(key, "leaves none of the {} candidates{}", dictionary.size(), hint);
    }
    call.monitor.note(fmt::format("{} leaves no candidate{}.", key, hint));
  }
  dictionary.attach(Block::allowed, computed_block(1, [bits](Index number, double* out) {
                      for (Index i = 0; i < tile_rows; ++i) out[i] = (*bits)[number][i] ? 1 : 0;
                    }));
  return left;
}

void attach_cost(Settings& job, Dictionary& dictionary) {
  const std::string key = "constraints.cost";
  if (!job.has(key)) return;
  const auto formula = formula_block(job, key, dictionary);
  const auto costs = std::make_shared<TileArray>(dictionary.comm(), dictionary.rows(), 1);
  dictionary.comm().agree([&] {
    for (Index t = 0; t < dictionary.tiles(); ++t) {
      const Tile tile = dictionary.tile(t);
      const double* values = formula->tile(t);
      const double* allowed = tile[Block::allowed];
      const double* earlier = tile[Block::cost];
      double* out = costs->tile(t);
      std::fill_n(out, tile_rows, 1.0);
      for (Index i = 0; i < tile.rows(); ++i) {
        if (allowed != nullptr && allowed[i] == 0) continue;
        out[i] = values[i] * (earlier != nullptr ? earlier[i] : 1);
        if (std::isnormal(out[i]) && out[i] > 0) continue;
        job.fail(key, "expected a positive cost, found {} at the candidate with index {}",
                 values[i], tile.index(i));
      }
    }
  });
  dictionary.attach(Block::cost, costs);
}

}  // namespace sonde
