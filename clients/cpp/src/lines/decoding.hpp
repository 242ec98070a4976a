// From a line model's output to characters with their positions, freely or under a pattern.
#pragma once

#include "lines/pattern.hpp"
#include "model.hpp"

namespace slimheads {

using Steps = cv::Mat_<float>;  // A row for each step: the probabilities of the blank and of each character.

struct Decoded {
  Strings characters;
  std::string text;
  double confidence = 0;  // The probability of the whole text.
  std::vector<double> confidences;
  std::vector<double> middles;  // By character, in steps from the line's left end.
  double score = 0;             // Decides between readings of the same print.

  // Clearly, so that a line is not turned upside down for a slight gain.
  bool beats(const Decoded& other) const { return score > other.score + 1; }
};

Decoded freely(const Steps& steps, const Strings& alphabet);

// The likeliest text that fits, unless that takes inventing a character or passing over a clear one.
std::optional<Decoded> under(const Pattern& pattern, const Steps& steps, const Strings& alphabet);

}  // namespace slimheads
