#include <algorithm>
#include <sonde/certificate/certificate.hpp>
#include <sonde/study/designs.hpp>

namespace sonde {
namespace {

void record_prefix(std::span<const double> values, std::span<double> out) {
  std::copy_n(values.begin(), std::min(values.size(), out.size()), out.begin());
}

class DesignTrials {
 public:
  DesignTrials(Problem problem, Request request, DesignStudy study)
      : problem_(std::move(problem)), request_(std::move(request)), study_(std::move(study)) {
    request_.monitor = &Monitor::silent();
    request_.memory /= static_cast<double>(study_.methods.size());
    first_request_ = request_;
    if (study_.kind == StudyKind::subsampling) {
      first_request_.points = study_.pool + request_.constraints.fixed.rows();
      first_request_.constraints = {.fixed = request_.constraints.fixed};
    }
    for (const auto& method : study_.methods) {
      samplers_.emplace_back();
      if (!std::holds_alternative<SamplerOptions>(method)) continue;
      auto options = std::get<SamplerOptions>(method);
      if (study_.kind == StudyKind::normalisers) options.patience = 0;
      samplers_.back() = std::make_unique<Sampler>(problem_, first_request_, options);
    }
  }

  void run(Index method, Index trial, Matrix& out) {
    Points points = select(method, request_.random.stream(problem_.dimension()).stream(trial));
    if (study_.kind == StudyKind::subsampling) {
      points = subsample_greedily(problem_, request_, points).points;
    }
    if (points.rows() == 0) return;
    Index next = 0;
    if (study_.kind == StudyKind::normalisers) {
      const Index fixed = std::min(request_.constraints.fixed.rows(), out.rows());
      const Index last = std::clamp(problem_.dimension(), fixed, out.rows());
      record_prefix(samplers_[method]->normalisers(), out.col(next++).subspan(fixed, last - fixed));
    }
    const History history =
        prefix_history(factorise(*problem_.space, *problem_.subspace, points), problem_.comm());
    record_prefix(history.mu, out.col(next));
    record_prefix(history.eta, out.col(next + 1));
  }

 private:
  Points select(Index method, Random random) {
    if (samplers_[method]) return samplers_[method]->draw(random).points;
    first_request_.random = random;
    return std::get<Method>(study_.methods[method])(problem_, first_request_).points;
  }

  Problem problem_;
  Request request_;
  /// For subsampling, the request that makes the pool.
  Request first_request_;
  DesignStudy study_;
  std::vector<std::unique_ptr<Sampler>> samplers_;
};

}  // namespace

Trial design_trials(const Problem& problem, const Request& request, const DesignStudy& study) {
  return [trials = std::make_shared<DesignTrials>(problem, request, study)](
             Index method, Index trial, Matrix& out) { trials->run(method, trial, out); };
}

}  // namespace sonde
