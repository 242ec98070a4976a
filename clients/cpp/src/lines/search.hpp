// Which print a picture holds. It takes the steps of slimheads/kinds/lines/reading/search.py.
#pragma once

#include "frame.hpp"
#include "lines/decoding.hpp"
#include "lines/strip.hpp"

namespace slimheads {

// A line with its reading, under no pattern.
struct Row {
  Line line;
  Strip strip;
  Steps probabilities;
  Decoded decoded;
  bool is_ambiguous = false;  // Whether it spells another text upside down.
};

struct Print {
  std::vector<Row> rows;
  std::string doubt;  // Why they may not be all of the print, however clear they are.
};

struct Search {
  const Network& reader;
  const Network& finder;
  const InputSpec& spec;
  const Strings& alphabet;
  std::size_t wanted;  // Smaller print counts too until there are so many rows.

  Print read(const Picture& picture) const;

 private:
  Print in_view(const cv::Mat& grey) const;
  Row whole(const cv::Mat& grey) const;
  Print found(const Levels& levels) const;
  void try_as_main(const Levels& levels, const Line& line, std::vector<Row>& rows) const;
  void try_as_further(const Levels& levels, const Line& line, std::vector<Row>& rows) const;
  bool is_small_print(const Levels& levels, const Line& line, const Line& main) const;
  Row either_way_up(const Line& line, const Strip& strip) const;
  Row along(const Levels& levels, const Line& line) const;
  Row row_of(const Line& line, const Strip& strip) const;
};

}  // namespace slimheads
