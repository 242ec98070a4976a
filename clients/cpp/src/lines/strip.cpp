#include "lines/strip.hpp"

#include <opencv2/imgproc.hpp>

namespace slimheads {
namespace {

using Ink = std::vector<double>;  // By column.

int allowed_width(double width, const InputSpec& spec) {
  const double rounded = std::floor(width / spec.step + 0.5) * spec.step;
  return static_cast<int>(std::clamp<double>(rounded, spec.min_width, spec.max_width));
}

// The value between the pixels' middles; the edges go on for ever. Before 4.12, warpAffine rounds its coordinates.
uchar sample(const cv::Mat& grey, cv::Point2d point) {
  const double x = std::clamp(point.x, 0.0, grey.cols - 1.0), y = std::clamp(point.y, 0.0, grey.rows - 1.0);
  const int left = static_cast<int>(x), top = static_cast<int>(y), right = std::min(left + 1, grey.cols - 1);
  const auto along = [&](const uchar* row) { return row[left] + (row[right] - row[left]) * (x - left); };
  const double upper = along(grey.ptr(top)), lower = along(grey.ptr(std::min(top + 1, grey.rows - 1)));
  return cv::saturate_cast<uchar>(upper + (lower - upper) * (y - top));
}

// The run of rows with the most upright strokes.
std::pair<double, double> busiest_rows(const cv::Mat& pixels) {
  std::vector<double> strokes;
  for (int y = 0; y < pixels.rows; ++y) {
    const cv::Mat row = pixels.row(y);
    strokes.push_back(cv::norm(row.colRange(2, row.cols), row.colRange(0, row.cols - 2), cv::NORM_L1));
  }
  const auto [least, most] = std::minmax_element(strokes.begin(), strokes.end());
  std::pair<double, double> best(0, pixels.rows);
  double best_surplus = 0, surplus = 0;
  for (int y = 0, start = 0; y < pixels.rows; ++y) {
    surplus += strokes[y] - (*least + *most) / 2;
    if (surplus < 0) {
      start = y + 1;
      surplus = 0;
    } else if (surplus > best_surplus) {
      best = {start, y + 1};
      best_surplus = surplus;
    }
  }
  return best;
}

Ink ink_by_column(const cv::Mat_<uchar>& band) {
  std::vector<uchar> levels(band[0], band[0] + band.total());
  const auto ranked = [&](std::size_t rank) {
    std::nth_element(levels.begin(), levels.begin() + rank, levels.end());
    return levels[rank];
  };
  const double paper = (ranked((levels.size() - 1) / 2) + ranked(levels.size() / 2)) / 2.0;
  Ink ink(band.cols);
  for (int y = 0; y < band.rows; ++y) {
    for (int x = 0; x < band.cols; ++x) ink[x] += std::abs(band(y, x) - paper);
  }
  const double least = *std::min_element(ink.begin(), ink.end());
  for (double& value : ink) value -= least;
  return ink;
}

// The middle one of the columns that have hardly more ink than the emptiest.
int gap_in(const Ink& ink, int start, int end, double faint) {
  const double least = *std::min_element(ink.begin() + start, ink.begin() + end);
  std::vector<int> clear;
  for (int x = start; x < end; ++x) {
    if (ink[x] <= least + faint) clear.push_back(x);
  }
  return clear[clear.size() / 2];
}

// The model marks a character anywhere within or just beside it, so the gaps say where it ends.
std::vector<cv::Range> inked_spans(const Ink& ink, const std::vector<int>& marks, int reach) {
  const double faint = 0.08 * *std::max_element(ink.begin(), ink.end());
  std::vector<int> bounds = marks, cuts;
  bounds.insert(bounds.begin(), std::max(marks.front() - reach, 0));
  bounds.push_back(std::min(marks.back() + reach, static_cast<int>(ink.size())));
  for (std::size_t at = 0; at <= marks.size(); ++at) {
    cuts.push_back(gap_in(ink, bounds[at], std::max(bounds[at + 1], bounds[at] + 1), faint));
  }
  std::vector<cv::Range> spans;
  for (std::size_t at = 0; at < marks.size(); ++at) {
    int start = std::max(cuts[at], marks[at] - 2 * reach);
    int end = std::min(std::max(cuts[at + 1], cuts[at] + 1), marks[at] + 2 * reach);
    const double enough = 0.3 * *std::max_element(ink.begin() + start, ink.begin() + end);
    while (ink[start] < enough) ++start;
    while (ink[end - 1] < enough) --end;
    spans.emplace_back(start, end);
  }
  return spans;
}

}  // namespace

Strip Strip::whole(const cv::Mat& grey, const InputSpec& spec) {
  const cv::Size2d size = grey.size();
  Strip strip{{}, {{size.width / 2, size.height / 2}, size.width, size.height, 0}, std::nullopt};
  const int width = allowed_width(size.width * spec.stretch * spec.height / size.height, spec);
  cv::resize(grey, strip.pixels, {width, spec.height}, 0, 0, cv::INTER_AREA);
  return strip;
}

// It samples the level nearest to its own scale, so that no dot falls between samples.
Strip Strip::cut(const Levels& levels, const Line& line, const InputSpec& spec) {
  const double down = line.height / spec.print_height;
  const Line area = line.sized(line.length + 2 * kMargin * line.height, down * spec.height);
  Strip strip{cv::Mat(spec.height, allowed_width(area.length * spec.stretch / down, spec), CV_8U), area,
              spec.print_height};
  const int number = std::clamp(cvFloor(std::log2(down) + 0.3), 0, static_cast<int>(levels.size()) - 1);
  const double zoom = 1.0 / (1 << number);
  const cv::Point2d step = (strip.to_frame(1, 0) - strip.to_frame(0, 0)) * zoom;
  for (int y = 0; y < strip.pixels.rows; ++y) {
    const cv::Point2d first = strip.to_frame(0.5, y + 0.5) * zoom - cv::Point2d(0.5, 0.5);
    for (int x = 0; x < strip.pixels.cols; ++x) strip.pixels.ptr(y)[x] = sample(levels[number], first + x * step);
  }
  return strip;
}

Strip Strip::turned() const {
  Strip strip{{}, area.turned(), print_height};
  cv::flip(pixels, strip.pixels, -1);
  return strip;
}

std::vector<Box> Strip::boxes(const std::vector<int>& marks, cv::Point origin) const {
  const auto [high, low] = print_height
                               ? std::pair((pixels.rows - *print_height) / 2, (pixels.rows + *print_height) / 2)
                               : busiest_rows(pixels);
  const cv::Mat band = pixels.rowRange(cvRound(high), cvRound(low));
  std::vector<Box> result;
  for (const auto& [start, end] : inked_spans(ink_by_column(band), marks, cvRound(0.75 * band.rows))) {
    const cv::Point2d a = to_frame(start, high), b = to_frame(end, high), c = to_frame(end, low),
                      d = to_frame(start, low);
    const double left = std::max(std::min({a.x, b.x, c.x, d.x}), 0.0), right = std::max({a.x, b.x, c.x, d.x, 0.0});
    const double top = std::max(std::min({a.y, b.y, c.y, d.y}), 0.0), foot = std::max({a.y, b.y, c.y, d.y, 0.0});
    result.push_back({cvRound(left + origin.x), cvRound(top + origin.y), cvRound(right - left), cvRound(foot - top)});
  }
  return result;
}

cv::Point2d Strip::to_frame(double x, double y) const {
  return area.moved((x / pixels.cols - 0.5) * area.length, (y / pixels.rows - 0.5) * area.height).middle;
}

}  // namespace slimheads
