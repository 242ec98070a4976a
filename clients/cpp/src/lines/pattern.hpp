#pragma once

#include <set>
#include <string>
#include <vector>

namespace slimheads {

// A line's format, as positions with their characters and their successors.
struct Pattern {
  static constexpr int kStart = 0;  // The position before the first character.

  std::vector<std::vector<bool>> allowed;  // By position and the model's column.
  std::vector<std::set<int>> follows;
  std::set<int> ends;
};

Pattern parse_pattern(const std::string& text, const std::vector<std::string>& alphabet);

}  // namespace slimheads
