#pragma once
#include <memory>
#include <sonde/parallel/comm.hpp>
#include <span>
#include <string>
#include <vector>

namespace mu {
class Parser;
}  // namespace mu

namespace sonde {

/// An expression in muParser's syntax, with `pi` and `inbox(west, east, south, north)`, which uses
/// the names lon and lat. Not collective. Each failure is an InputError that starts with `place`.
class Formula {
 public:
  Formula(const std::string& text, const std::string& place);
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;
  ~Formula();

  /// The variables that it uses.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// `columns` holds the values of each of names().
  void evaluate(std::span<const double* const> columns, std::span<double> out);

 private:
  std::unique_ptr<mu::Parser> parser_;
  std::vector<std::string> names_;
  std::vector<double> arguments_;
};

}  // namespace sonde
