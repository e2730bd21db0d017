#include "io/formula.hpp"

#include <muParser.h>

#include <cmath>
#include <numbers>
#include <sonde/parallel/error.hpp>
#include <sonde/parallel/limits.hpp>

namespace sonde {
namespace {

double in_box(double lon, double lat, double west, double east, double south, double north) {
  const auto east_of_west = [&](double x) {
    return x - west - (360 * std::floor((x - west) / 360));
  };
  const bool between = east - west >= 360 || east_of_west(lon) <= east_of_west(east);
  return between && lat >= south && lat <= north ? 1 : 0;
}

/// muParser's functions see nothing but their arguments.
std::string with_box_arguments(std::string text) {
  const std::string call = "inbox(";
  for (auto at = text.find(call); at != std::string::npos; at = text.find(call, at + 1)) {
    text.insert(at + call.size(), "lon,lat,");
  }
  return text;
}

/// What muParser would take, and give a meaning that the user cannot have intended.
std::string misleading_syntax(const std::string& text) {
  std::vector<bool> compared = {false};
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '(') compared.push_back(false);
    if (c == ')' && compared.size() > 1) compared.pop_back();
    if (std::string_view("&|?:,").find(c) != std::string_view::npos) compared.back() = false;
    if (std::string_view("<>=!").find(c) == std::string_view::npos) continue;
    const bool paired = text[i + 1] == '=';
    if (c == '=' && !paired) return "= assigns; compare with ==";
    if (compared.back()) return "comparisons do not chain; write a < x && x < b";
    compared.back() = true;
    if (paired) ++i;
  }
  return "";
}

}  // namespace

Formula::Formula(const std::string& text, const std::string& place)
    : parser_(std::make_unique<mu::Parser>()) {
  if (std::ssize(text) > limits::formula_length) {
    throw InputError("{}: the formula has {} characters, and the limit is {}", place, text.size(),
                     limits::formula_length);
  }
  const auto refuse = [&](const std::string& cause) {
    throw InputError("{}: in \"{:.200}\": {}", place, text, cause);
  };
  if (const std::string cause = misleading_syntax(text); !cause.empty()) refuse(cause);
  try {
    for (const char* name : {"pi", "_pi"}) parser_->DefineConst(name, std::numbers::pi);
    parser_->DefineFun("inbox", in_box);
    parser_->SetExpr(with_box_arguments(text));
    for (const auto& used : parser_->GetUsedVar()) names_.push_back(used.first);
    arguments_.resize(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) parser_->DefineVar(names_[i], &arguments_[i]);
    parser_->Eval();
  } catch (const mu::ParserError& error) {
    const std::string& token = error.GetToken();
    if (token == "and" || token == "or") refuse("write && for and, and || for or");
    if (token == "inbox") refuse("write inbox(west, east, south, north)");
    refuse(error.GetMsg());
  }
  if (parser_->GetNumResults() != 1) refuse("a comma stands outside a function's arguments");
}

Formula::~Formula() = default;

void Formula::evaluate(std::span<const double* const> columns, std::span<double> out) {
  for (std::size_t row = 0; row < out.size(); ++row) {
    for (std::size_t i = 0; i < columns.size(); ++i) arguments_[i] = columns[i][row];
    out[row] = parser_->Eval();
  }
}

}  // namespace sonde
