#include "io/screened_array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <sonde/parallel/error.hpp>

namespace sonde {
namespace {

/// The values that programs customarily write for "no data".
std::vector<double> customary_fills() {
  std::vector<double> fills = {-99.9, -99.99, -999, -999.9, -999.99, -32767, -32768, -2147483648.0};
  for (const double size :
       {9999.0, 9999.9, 99999.0, 999999.0, 1e20, 1e30, 1e33, 1e34, 1e35, 1e36, 9.96921e36,
        9.969209968386869e36, 1e37, 1e38, 9.99e8, double{std::numeric_limits<float>::max()}}) {
    fills.insert(fills.end(), {size, -size});
  }
  return fills;
}

/// Equal, or equal once stored in single precision.
bool stands_for(double value, double fill) {
  return value == fill ||
         (std::abs(fill) <= std::numeric_limits<float>::max() && value == static_cast<float>(fill));
}

class ScreenedArray final : public Array {
 public:
  ScreenedArray(std::shared_ptr<const Array> raw, std::optional<double> missing)
      : raw_(std::move(raw)), missing_(missing) {
    if (!missing) suspects_ = customary_fills();
    watch();
  }

  [[nodiscard]] std::string origin() const override { return raw_->origin(); }
  [[nodiscard]] std::vector<Index> shape() const override { return raw_->shape(); }
  [[nodiscard]] std::vector<std::string> dimension_names() const override {
    return raw_->dimension_names();
  }
  [[nodiscard]] std::optional<std::string> text_attribute(const std::string& name) const override {
    return raw_->text_attribute(name);
  }
  [[nodiscard]] std::string place(Index flat) const override { return raw_->place(flat); }

  void read(Range range, std::span<double> out) const override {
    raw_->read(range, out);
    for (Index i = 0; i < range.size(); ++i) {
      if (watched_[slot(out[i])]) [[unlikely]] {
        inspect(out[i], range.begin + i);
      }
    }
  }

 private:
  static constexpr int slot_bits = 14;
  static std::size_t slot(double value) {
    return (std::bit_cast<std::uint64_t>(value) * 0x9e3779b97f4a7c15) >> (64 - slot_bits);
  }

  /// Marks the values worth a closer look, so that all others cost one look-up.
  void watch() const {
    watched_.fill(false);
    std::vector<double> values = suspects_;
    values.insert(values.end(), {HUGE_VAL, -HUGE_VAL, missing_.value_or(HUGE_VAL)});
    for (const double value : values) {
      watched_[slot(value)] = watched_[slot(static_cast<float>(value))] = true;
    }
  }

  void inspect(double& value, Index flat) const {
    if (missing_ && stands_for(value, *missing_)) {
      value = std::numeric_limits<double>::quiet_NaN();
    }
    if (std::isinf(value)) {
      throw InputError("{}: the value is {}; write NaN where there is none", place(flat), value);
    }
    const auto fill =
        std::ranges::find_if(suspects_, [&](double suspect) { return stands_for(value, suspect); });
    if (fill == suspects_.end()) return;
    if (stands_alone(value)) {
      throw InputError(
          "{0}: {1:g} looks like a fill value, but no attribute says so; set `missing` (for fit, "
          "--missing) to {1:g} if it is one, or to nan if it is real",
          place(flat), *fill);
    }
    suspects_.erase(fill);
    watch();
  }

  /// Whether no other value comes near `value`. It asks the whole array, so that every rank and
  /// every slab gets the same answer; real data end the search early.
  [[nodiscard]] bool stands_alone(double value) const {
    constexpr Index piece = 1 << 16;
    const auto is_near = [&](double other) {
      const double ratio = other / value;
      return ratio == -1 || (ratio != 1 && ratio > 0.5 && ratio < 2);
    };
    std::vector<double> values;
    for (Index begin = 0; begin < size(); begin += piece) {
      values.resize(std::min(piece, size() - begin));
      raw_->read({begin, begin + std::ssize(values)}, values);
      if (std::ranges::any_of(values, is_near)) return false;
    }
    return true;
  }

  std::shared_ptr<const Array> raw_;
  std::optional<double> missing_;
  mutable std::vector<double> suspects_;
  mutable std::array<bool, std::size_t{1} << slot_bits> watched_{};
};

}  // namespace

std::shared_ptr<const Array> screened_array(std::shared_ptr<const Array> raw,
                                            std::optional<double> missing) {
  return std::make_shared<ScreenedArray>(std::move(raw), missing);
}

}  // namespace sonde
