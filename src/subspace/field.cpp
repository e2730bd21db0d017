#include <sonde/subspace/field.hpp>

namespace sonde {

FieldModel field_model(const Problem& problem, const Points& design) {
  const std::shared_ptr<const Space> signal(problem.space, &problem.space->signal());
  if (const auto* indirect = dynamic_cast<const IndirectReadings*>(signal.get())) {
    return indirect->field_model(problem, design);
  }
  return {problem.dictionary, signal, problem.subspace, signal->columns(design)};
}

}  // namespace sonde
