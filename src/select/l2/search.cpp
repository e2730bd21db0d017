#include "select/l2/search.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sonde/linalg/dense.hpp>

namespace sonde::l2 {

Design without_repeats(const Design& design, Index kept) {
  std::set<std::pair<Index, Index>> seen;
  std::vector<Index> rows;
  for (Index i = 0; i < design.size(); ++i) {
    const Index index = design.points.index(i);
    if (index < 0 || seen.emplace(index, design.kinds[i]).second || i < kept) rows.push_back(i);
  }
  return std::ssize(rows) == design.size() ? design : design.subset(rows);
}

SavedState save_design(const Design& design) {
  return {{"points", pack(design.points)},
          {"kinds", {design.kinds.begin(), design.kinds.end()}},
          {"weights", design.weights}};
}

Design restore_design(const SavedState& state) {
  const std::vector<double>& kinds = state.at("kinds");
  return {unpack(state.at("points")), {kinds.begin(), kinds.end()}, state.at("weights")};
}

Design on_root(Comm comm, const std::function<Design()>& search) {
  Design found;
  comm.agree([&] {
    if (comm.is_root()) found = search();
  });
  SavedState state = save_design(found);
  for (auto& entry : state) comm.broadcast(entry.second);
  return restore_design(state);
}

Index least_points(const Model& model, const Request& request) {
  const Index readings = model.most_readings();
  return std::max((model.local_dimension() + readings - 1) / readings, request.fixed.size());
}

Selection search_size(const Model& model, const Request& request, Index most,
                      const std::function<Selection(Index)>& attempt) {
  most = request.points.value_or(std::min(most, most_design_points));
  if (!request.condition) return attempt(most);
  const auto meets = [&](const Selection& selection) {
    const double condition = certify(model, selection.design).condition();
    return condition <= *request.condition;
  };
  Index size = std::min(least_points(model, request), most);
  Index failed = size - 1;
  Selection best = attempt(size);
  for (Index step = std::max<Index>(1, size / 8); !meets(best); step *= 2) {
    if (size == most) return best;
    failed = std::exchange(size, std::min(size + step, most));
    best = attempt(size);
  }
  while (size - failed > 1) {
    const Index middle = (failed + size) / 2;
    Selection smaller = attempt(middle);
    if (meets(smaller)) {
      size = middle;
      best = std::move(smaller);
    } else {
      failed = middle;
    }
  }
  return best;
}

void balance_weights(const Model& model, Design& design) {
  const auto [alpha, beta] = certify(model, design);
  if (beta > 0) scale(design.weights, 2 / ((alpha * alpha) + (beta * beta)));
}

}  // namespace sonde::l2
