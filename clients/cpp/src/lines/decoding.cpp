#include "lines/decoding.hpp"

#include <functional>

namespace slimheads {
namespace {

constexpr double kNegligible = 1e-4;
constexpr double kPlausible = 0.02;  // What is less likely than this fraction of its rival is not there.

// A position in the pattern, and the column of the latest step.
using State = std::pair<int, int>;
using Probability = std::function<double(int step, State state)>;

struct Path {
  double chance;
  State before;
};

// The sum over all the ways in which the characters can be spread over the steps.
double text_probability(const Steps& steps, const std::vector<State>& characters, const Probability& own) {
  const std::size_t count = characters.size();
  if (count == 0) return 0;
  // After each step: the probability that so many characters are spelled, ending on the last or on a blank.
  std::vector<double> ends(count + 1), rests(count + 1);
  rests[0] = 1;
  for (int step = 0; step < steps.rows; ++step) {
    for (std::size_t done = count; done > 0; --done) {
      // A blank must part equal neighbours.
      const bool repeats = done > 1 && characters[done - 1].second == characters[done - 2].second;
      const double entering = rests[done - 1] + (repeats ? 0 : ends[done - 1]);
      rests[done] = (rests[done] + ends[done]) * steps(step, 0);
      ends[done] = (ends[done] + entering) * own(step, characters[done - 1]);
    }
    rests[0] *= steps(step, 0);
  }
  return std::min(1.0, ends[count] + rests[count]);
}

Decoded spelled(const Steps& steps, const std::vector<State>& path, const Probability& own, const Strings& alphabet) {
  Decoded decoded;
  std::vector<State> characters;
  for (int start = 0, end = 0; start < static_cast<int>(path.size()); start = end) {
    const int column = path[start].second;
    double confidence = 0;
    for (; end < steps.rows && path[end].second == column; ++end) {
      confidence = std::clamp(own(end, path[start]), confidence, 1.0);
    }
    if (column == 0) continue;
    characters.push_back(path[start]);
    decoded.characters.push_back(alphabet[column - 1]);
    decoded.text += alphabet[column - 1];
    decoded.confidences.push_back(confidence);
    decoded.middles.push_back((start + end) / 2.0);
    decoded.score += confidence;
  }
  decoded.confidence = text_probability(steps, characters, own);
  decoded.score += decoded.confidence;
  return decoded;
}

std::vector<State> moves(const Pattern& pattern, State from, const std::vector<int>& likely) {
  std::vector<State> states;
  for (const int column : likely) {
    if (column == 0 || column == from.second) {
      states.emplace_back(from.first, column);
      continue;
    }
    for (const int position : pattern.follows[from.first]) {
      if (pattern.allowed[position][column]) states.emplace_back(position, column);
    }
  }
  return states;
}

// Viterbi's search: for each step and state, the likeliest path that reaches it. Empty if none fits.
std::vector<State> best_path(const Pattern& pattern, const Steps& steps, const Probability& probability) {
  std::vector<std::map<State, Path>> paths(steps.rows + 1);
  paths[0][{Pattern::kStart, 0}].chance = 1;
  for (int step = 0; step < steps.rows; ++step) {
    std::vector<int> likely;
    for (int column = 0; column < steps.cols; ++column) {
      if (steps(step, column) > kNegligible) likely.push_back(column);
    }
    for (const auto& [from, path] : paths[step]) {
      for (const State& state : moves(pattern, from, likely)) {
        const double chance = path.chance * probability(step, state);
        if (Path& best = paths[step + 1][state]; chance >= best.chance) best = {chance, from};
      }
    }
  }
  std::optional<State> last;
  for (const auto& [state, path] : paths.back()) {
    if (pattern.ends.count(state.first) && (!last || path.chance >= paths.back().at(*last).chance)) last = state;
  }
  if (!last) return {};
  std::vector<State> states(steps.rows, *last);
  for (int step = steps.rows - 1; step > 0; --step) states[step - 1] = paths[step + 1].at(states[step]).before;
  return states;
}

// For each column, those of the characters that look like its own.
std::vector<std::vector<int>> twins_of(const Strings& alphabet) {
  std::vector<std::vector<int>> twins(1 + alphabet.size());
  for (const Strings& names : {Strings{"0", "O", "o"}, Strings{"1", "I", "l"}}) {
    std::vector<int> group;
    for (std::size_t at = 0; at < alphabet.size(); ++at) {
      if (contains(names, alphabet[at])) group.push_back(static_cast<int>(at) + 1);
    }
    for (const int column : group) twins[column] = group;
  }
  return twins;
}

}  // namespace

Decoded freely(const Steps& steps, const Strings& alphabet) {
  std::vector<State> path;
  for (int step = 0; step < steps.rows; ++step) {
    const auto column = std::max_element(steps[step], steps[step] + steps.cols) - steps[step];
    path.emplace_back(Pattern::kStart, static_cast<int>(column));
  }
  const auto own = [&](int step, State state) { return steps(step, state.second); };
  return spelled(steps, path, own, alphabet);
}

std::optional<Decoded> under(const Pattern& pattern, const Steps& steps, const Strings& alphabet) {
  const auto twins = twins_of(alphabet);
  // Only where the model itself wavers between O and 0 does the allowed one get its twin's probability too.
  const auto probability = [&](int step, State state) {
    const auto [position, column] = state;
    double ruled_out = 0;
    for (const int twin : twins[column]) ruled_out += pattern.allowed[position][twin] ? 0 : steps(step, twin);
    const double own = steps(step, column);
    return own > kPlausible * ruled_out ? own + ruled_out : own;
  };
  const Decoded decoded = spelled(steps, best_path(pattern, steps, probability), probability, alphabet);
  if (decoded.text.empty() || decoded.confidence < kPlausible * freely(steps, alphabet).confidence) return std::nullopt;
  return decoded;
}

}  // namespace slimheads
