#include "lines/search.hpp"

namespace slimheads {
namespace {

constexpr double kSure = 0.9, kIllegible = 0.4;                   // Confidences.
constexpr double kLeastScore = 1, kLegible = 2.5;                 // Scores. One sure character has 2, and two have 3.
constexpr double kSameSize = 0.7, kHalfSize = 0.45;               // Fractions of the main line's height.
constexpr double kNearEdge = 1.5, kFarFromEdge = 3;               // In heights of the print.
constexpr double kFirmHeight = 16;                                // From here up, a larger copy gives no better box.
constexpr char kTurnable[] = "0125689HIMNOSWXZbdlnopqsuxz-+=/:";  // Upside down, these are characters too.

double score_of(const Print& print) {
  double score = 0;
  for (const Row& row : print.rows) score += row.decoded.score;
  return score;
}

double main_score(const std::vector<Row>& rows) { return rows.empty() ? kLeastScore : rows[0].decoded.score; }

bool is_turnable(const Row& row) { return row.decoded.text.find_first_not_of(kTurnable) == std::string::npos; }

// Whether each of its ends lies in the strip of a row.
bool lies_in(const Line& line, const std::vector<Line>& rows) {
  const auto is_in_a_strip = [&](const Line& end) {
    return std::any_of(rows.begin(), rows.end(), [&](const Line& row) {
      const double reach = row.length / 2 + Strip::kMargin * row.height;
      return std::abs(row.offset_of(end).x) < reach && !row.is_apart(end);
    });
  };
  const double half = (line.length - line.height) / 2;
  return is_in_a_strip(line.moved(-half, 0)) && is_in_a_strip(line.moved(half, 0));
}

// A crop is tight at both ends. Print that meets one edge and is far from the other may go on past it.
std::string doubt_of(const std::vector<Row>& rows, const cv::Mat& grey) {
  std::vector<double> xs, ys;
  for (const Row& row : rows) {
    for (const cv::Point2d& corner : row.line.corners()) {
      xs.push_back(corner.x);
      ys.push_back(corner.y);
    }
  }
  const auto is_at_edge = [&](const std::vector<double>& places, int side) {
    const auto [first, last] = std::minmax_element(places.begin(), places.end());
    const double before = *first / rows[0].line.height, after = (side - *last) / rows[0].line.height;
    return std::min(before, after) < kNearEdge && std::max(before, after) > kFarFromEdge;
  };
  if (is_at_edge(xs, grey.cols) || is_at_edge(ys, grey.rows)) return "at_edge";
  return rows[0].is_ambiguous && std::all_of(rows.begin(), rows.end(), is_turnable) ? "either_way_up" : "";
}

}  // namespace

// In grey; and then in red and in blue, for print that stands out only by its colour.
Print Search::read(const Picture& picture) const {
  Print print = in_view(picture.grey());
  if (!print.rows.empty()) return print;
  const cv::Mat red = picture.channel(0), blue = picture.channel(2);
  if (cv::norm(red, blue, cv::NORM_INF) == 0) return print;
  print = in_view(red);
  return print.rows.empty() ? in_view(blue) : print;
}

Print Search::in_view(const cv::Mat& grey) const {
  Print crop;
  if (!spec.needs_finder && wanted == 1) {
    const Row row = whole(grey);
    if (row.decoded.score >= kLegible || (!row.decoded.text.empty() && grey.rows <= spec.crop_height)) {
      crop = {{row}, doubt_of({row}, grey)};
      if (row.decoded.confidence >= kSure) return crop;
    }
  }
  Print print = found(pyramid(grey));
  if (score_of(crop) < score_of(print)) return print;
  if (print.doubt == "unread_print") crop.doubt = print.doubt;
  return crop;
}

Row Search::whole(const cv::Mat& grey) const {
  const Strip strip = Strip::whole(grey, spec);
  Row row = either_way_up(strip.area, strip);
  const std::vector<double> middles = row.decoded.middles.empty() ? std::vector{0.0} : row.decoded.middles;
  const double first = grey.cols * (middles.front() / row.probabilities.rows - 0.5);
  const double last = grey.cols * (middles.back() / row.probabilities.rows - 0.5);
  row.line = row.line.moved((first + last) / 2, 0).sized(last - first, row.line.height);
  return row;
}

Print Search::found(const Levels& levels) const {
  std::vector<Row> rows;  // The main one first.
  std::vector<Line> seen;
  const int first = first_level(levels);
  for (int number = static_cast<int>(levels.size()) - 1; number >= first; --number) {
    std::vector<Line> lines;
    for (const Line& line : find_lines(finder, levels[number])) {
      lines.push_back(line.scaled(1 << number));
      if (line.height >= kFirmHeight || number == first) try_as_main(levels, lines.back(), rows);
    }
    for (const Line& line : lines) try_as_further(levels, line, rows);
    // A larger copy measures the same print better.
    const auto is_seen_again = [&](const Line& line) { return lies_in(line, lines); };
    seen.erase(std::remove_if(seen.begin(), seen.end(), is_seen_again), seen.end());
    seen.insert(seen.end(), lines.begin(), lines.end());
    if (rows.size() >= wanted && main_score(rows) >= kLegible) break;
  }
  if (rows.empty()) return {};
  const Line main = rows[0].line;
  std::string doubt = main_score(rows) < kLegible && !spec.needs_finder ? "too_short" : doubt_of(rows, levels[0]);
  std::vector<Line> read;
  for (const Row& row : rows) read.push_back(row.line);
  const auto is_unread = [&](const Line& line) { return !lies_in(line, read) && !is_small_print(levels, line, main); };
  if (std::any_of(seen.begin(), seen.end(), is_unread)) doubt = "unread_print";
  std::stable_sort(rows.begin(), rows.end(), [&](const Row& one, const Row& other) {
    return main.offset_of(one.line).y < main.offset_of(other.line).y;
  });
  return {rows, doubt};
}

void Search::try_as_main(const Levels& levels, const Line& line, std::vector<Row>& rows) const {
  if (main_score(rows) >= kLegible) return;
  const Line upright = std::cos(line.angle - spec.direction.value_or(0)) >= 0 ? line : line.turned();
  const Row row = either_way_up(upright, Strip::cut(levels, upright, spec));
  if (row.decoded.score > main_score(rows)) rows = {row};
}

// Adds the line's reading, if it is legible and runs above or below the rows so far.
void Search::try_as_further(const Levels& levels, const Line& line, std::vector<Row>& rows) const {
  if (rows.empty()) return;
  const bool is_wanted = line.height >= kSameSize * rows[0].line.height || rows.size() < wanted;
  const bool is_apart = std::all_of(rows.begin(), rows.end(), [&](const Row& row) { return row.line.is_apart(line); });
  const std::optional<Line> aligned = line.aligned_with(rows[0].line);
  if (!(is_wanted && is_apart && aligned)) return;
  if (const Row row = along(levels, *aligned); row.decoded.score > kLeastScore) rows.push_back(row);
}

// A row that has lost its upper or its lower half is small too, but cannot be read.
bool Search::is_small_print(const Levels& levels, const Line& line, const Line& main) const {
  if (line.height < kHalfSize * main.height) return true;
  if (line.height >= kSameSize * main.height) return false;
  const std::optional<Line> aligned = line.aligned_with(main);
  return !aligned || along(levels, *aligned).decoded.confidence > kIllegible;
}

Row Search::either_way_up(const Line& line, const Strip& strip) const {
  Row best = row_of(line, strip);
  const bool is_settled = spec.direction && std::cos(line.angle - *spec.direction) > 0.5;
  if (best.decoded.confidence >= kSure && (is_settled || !is_turnable(best))) return best;
  Row other = row_of(line.turned(), strip.turned());
  if (other.decoded.beats(best.decoded)) std::swap(best, other);
  best.is_ambiguous = other.decoded.text != best.decoded.text && !best.decoded.beats(other.decoded) && !is_settled;
  return best;
}

Row Search::along(const Levels& levels, const Line& line) const { return row_of(line, Strip::cut(levels, line, spec)); }

Row Search::row_of(const Line& line, const Strip& strip) const {
  const Steps probabilities = reader.run(Levels{strip.pixels}, {"probabilities"}).at("probabilities");
  return {line, strip, probabilities, freely(probabilities, alphabet)};
}

}  // namespace slimheads
