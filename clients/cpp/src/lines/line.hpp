#pragma once

#include <array>
#include <cmath>
#include <opencv2/core.hpp>
#include <optional>

namespace slimheads {

// The box of a line's capitals. The angle is clockwise, in radians.
struct Line {
  cv::Point2d middle;
  double length, height, angle;

  // How far the other's middle lies along this line (x), and below it (y).
  cv::Point2d offset_of(const Line& other) const {
    const cv::Point2d along(std::cos(angle), std::sin(angle)), offset = other.middle - middle;
    return {along.dot(offset), along.cross(offset)};
  }

  Line moved(double along, double below) const {
    const double cos = std::cos(angle), sin = std::sin(angle);
    return {middle + cv::Point2d(cos * along - sin * below, sin * along + cos * below), length, height, angle};
  }

  Line sized(double new_length, double new_height) const { return {middle, new_length, new_height, angle}; }
  Line scaled(double factor) const { return {middle * factor, length * factor, height * factor, angle}; }
  Line turned() const { return {middle, length, height, angle + CV_PI}; }

  std::array<cv::Point2d, 4> corners() const {
    const double x = length / 2, y = height / 2;
    return {moved(-x, -y).middle, moved(x, -y).middle, moved(x, y).middle, moved(-x, y).middle};
  }

  // Whether the other lies in another row.
  bool is_apart(const Line& other) const { return std::abs(offset_of(other).y) > (height + other.height) / 3; }

  // In the other's direction, unless it lies askew to that. A lone character has no direction of its own.
  std::optional<Line> aligned_with(const Line& other) const {
    if (std::abs(std::sin(angle - other.angle)) * length > 1.5 * height) return std::nullopt;
    if (length < 3 * height) return Line{middle, length, height, other.angle};
    return std::cos(angle - other.angle) > 0 ? *this : turned();
  }
};

}  // namespace slimheads
