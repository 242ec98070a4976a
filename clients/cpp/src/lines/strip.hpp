#pragma once

#include "lines/finder.hpp"

namespace slimheads {

// A line as the model takes it, cut level out of its frame.
struct Strip {
  static constexpr double kMargin = 2.5;  // In heights, at each end. The reader sees there what the finder has missed.

  cv::Mat pixels;
  Line area;                           // What it covers of the frame.
  std::optional<double> print_height;  // In its own pixels, where the print is known to lie in its middle.

  static Strip whole(const cv::Mat& grey, const InputSpec& spec);
  static Strip cut(const Levels& levels, const Line& line, const InputSpec& spec);
  Strip turned() const;
  // The characters' boxes in the frame, from the columns at which the model marks them.
  std::vector<Box> boxes(const std::vector<int>& marks, cv::Point origin) const;

 private:
  cv::Point2d to_frame(double x, double y) const;
};

}  // namespace slimheads
