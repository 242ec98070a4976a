// From a frame to the lines that may be print, by the finder's map of cores.
#pragma once

#include "lines/line.hpp"
#include "model.hpp"

namespace slimheads {

using Levels = std::vector<cv::Mat>;

// The frame and its halvings.
Levels pyramid(const cv::Mat& grey);

// The number of the largest level that is searched.
int first_level(const Levels& levels);

// The most prominent first: tall ones, unless they are very short. They lie in the pixels of `grey`.
std::vector<Line> find_lines(const Network& finder, const cv::Mat& grey);

}  // namespace slimheads
