#include "lines/finder.hpp"

#include <numeric>
#include <opencv2/imgproc.hpp>

namespace slimheads {
namespace {

constexpr int kLeastSide = 16, kSideStep = 8, kLeastHeight = 8;
constexpr std::size_t kMostPixels = 8'000'000, kMostLines = 16;
constexpr double kCore = 0.5, kCell = 2;

// The bar with the same area and moments.
Line fitted(const cv::Mat& core, cv::Point corner) {
  const cv::Moments moments = cv::moments(core, true);
  const double area = moments.m00;
  const double across = moments.mu20 / area, down = moments.mu02 / area, both = moments.mu11 / area;
  const double length = std::sqrt(6 * (across + down + std::hypot(across - down, 2 * both)) + 1);
  const cv::Point2d middle(corner.x + moments.m10 / area + 0.5, corner.y + moments.m01 / area + 0.5);
  return Line{middle, length, area / length / kCore, std::atan2(2 * both, across - down) / 2}.scaled(kCell);
}

// The largest first.
std::vector<Line> pieces_in(const cv::Mat& cores) {
  cv::Mat_<int> labels, boxes;
  cv::Mat centroids;
  std::vector<int> numbers(cv::connectedComponentsWithStats(cores > 0.5, labels, boxes, centroids) - 1);
  std::iota(numbers.begin(), numbers.end(), 1);
  std::stable_sort(numbers.begin(), numbers.end(),
                   [&](int one, int other) { return boxes(one, cv::CC_STAT_AREA) > boxes(other, cv::CC_STAT_AREA); });
  numbers.resize(std::min(numbers.size(), 3 * kMostLines));
  std::vector<Line> pieces;
  for (const int number : numbers) {
    const cv::Rect box(boxes(number, 0), boxes(number, 1), boxes(number, 2), boxes(number, 3));
    pieces.push_back(fitted(labels(box) == number, box.tl()));
  }
  return pieces;
}

// Print of one size in one row is one line, however wide its gaps are.
bool continues(const Line& line, const Line& piece) {
  const double ratio = piece.height / line.height;
  const bool is_in_row = std::abs(line.offset_of(piece).y) < 0.4 * line.height;
  return ratio > 0.6 && ratio < 1 / 0.6 && is_in_row && piece.aligned_with(line);
}

Line joined(const Line& line, const Line& piece) {
  const cv::Point2d offset = line.offset_of(piece);
  const double fraction = piece.length / (line.length + piece.length);
  const double start = std::min(-line.length / 2, offset.x - piece.length / 2);
  const double end = std::max(line.length / 2, offset.x + piece.length / 2);
  const double height = line.height + fraction * (piece.height - line.height);
  return line.moved((start + end) / 2, fraction * offset.y).sized(end - start, height);
}

double prominence(const Line& line) { return line.height * std::min(line.length, 4 * line.height); }

}  // namespace

Levels pyramid(const cv::Mat& grey) {
  Levels levels{grey};
  while (std::min(levels.back().rows, levels.back().cols) >= 2 * kLeastSide) {
    const cv::Size size = levels.back().size() / 2;
    cv::Mat half;
    cv::resize(levels.back()(cv::Rect({}, size * 2)), half, size, 0, 0, cv::INTER_AREA);
    levels.push_back(half);
  }
  return levels;
}

int first_level(const Levels& levels) {
  const auto is_too_large = [](const cv::Mat& level) { return level.total() > kMostPixels; };
  return static_cast<int>(std::count_if(levels.begin(), levels.end(), is_too_large));
}

std::vector<Line> find_lines(const Network& finder, const cv::Mat& grey) {
  const auto missing = [](int side) { return (kSideStep - side % kSideStep) % kSideStep; };
  cv::Mat padded;
  cv::copyMakeBorder(grey, padded, 0, missing(grey.rows), 0, missing(grey.cols),
                     cv::BORDER_REPLICATE | cv::BORDER_ISOLATED);
  std::vector<Line> lines;
  for (const Line& piece : pieces_in(finder.run(Levels{padded}, {"cores"}).at("cores"))) {
    if (piece.height < kLeastHeight) continue;
    const auto line = std::find_if(lines.begin(), lines.end(), [&](const Line& one) { return continues(one, piece); });
    if (line == lines.end()) {
      lines.push_back(piece);
    } else {
      *line = joined(*line, piece);
    }
  }
  std::stable_sort(lines.begin(), lines.end(),
                   [](const Line& one, const Line& other) { return prominence(one) > prominence(other); });
  lines.resize(std::min(lines.size(), kMostLines));
  return lines;
}

}  // namespace slimheads
