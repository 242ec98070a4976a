// From a camera's buffer to 8-bit pixels.
#pragma once

#include <opencv2/core.hpp>

#include "slimheads/slimheads.hpp"

namespace slimheads {

struct Picture {
  cv::Mat pixels;  // In the frame's own order of channels, and often in its memory.
  bool is_rgb;

  cv::Mat grey() const;
  cv::Mat channel(int number) const;  // Red is 0, and blue is 2.
};

// The region that a model sees.
Picture shown(const Frame& frame, const std::optional<Box>& roi, std::optional<int> bit_depth);

}  // namespace slimheads
