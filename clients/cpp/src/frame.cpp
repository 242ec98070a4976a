#include "frame.hpp"

#include <cstdint>
#include <opencv2/imgproc.hpp>

namespace slimheads {
namespace {

constexpr std::int64_t kMostPixels = 80'000'000;

int type_of(PixelFormat format) {
  switch (format) {
    case PixelFormat::Mono8:
      return CV_8UC1;
    case PixelFormat::Mono16:
      return CV_16UC1;
    case PixelFormat::Rgb:
    case PixelFormat::Bgr:
      return CV_8UC3;
    case PixelFormat::Bgra:
      return CV_8UC4;
  }
  throw Error("There is no such pixel format.");
}

cv::Mat checked(const Frame& frame) {
  const int type = type_of(frame.format);
  if (frame.width < 1 || frame.height < 1 || std::int64_t{frame.width} * frame.height > kMostPixels) {
    throw Error(cv::format("A frame has 1 to 80 million pixels, not %dx%d.", frame.width, frame.height));
  }
  const std::size_t row = frame.width * CV_ELEM_SIZE(type), stride = frame.stride ? frame.stride : row;
  if (stride < row || stride > INT32_MAX || stride % CV_ELEM_SIZE1(type)) {
    throw Error(cv::format("The stride %zu does not suit rows of %zu bytes.", stride, row));
  }
  const std::size_t size = frame.pixels ? frame.size : 0, needed = stride * (frame.height - 1) + row;
  if (size < needed) {
    throw Error(cv::format("The buffer has %zu bytes, but %dx%d needs %zu.", size, frame.width, frame.height, needed));
  }
  return cv::Mat(frame.height, frame.width, type, const_cast<void*>(frame.pixels), stride);
}

// Values that fill 16 bits, or were widened from 8, leave no doubt.
int only_possible_depth(const cv::Mat_<std::uint16_t>& pixels, double brightest) {
  const auto are_multiples_of = [&](int factor) {
    return std::all_of(pixels.begin(), pixels.end(), [&](int value) { return value % factor == 0; });
  };
  if (brightest >= 1 << 14 || are_multiples_of(257) || are_multiples_of(256)) return 16;
  throw Error("The frame is a dark 16-bit one, or has fewer bits. Say which with bit_depth.");
}

cv::Mat narrowed(const cv::Mat& pixels, std::optional<int> bit_depth) {
  const double brightest = cv::norm(pixels, cv::NORM_INF);
  const int bits = bit_depth ? *bit_depth : only_possible_depth(pixels, brightest);
  if (brightest >= 1 << bits)
    throw Error(cv::format("The frame's values need more than %d bits. Set bit_depth.", bits));
  cv::Mat result;
  pixels.convertTo(result, CV_8U, 255.0 / ((1 << bits) - 1));
  return result;
}

}  // namespace

cv::Mat Picture::grey() const {
  if (pixels.channels() == 1) return pixels;
  cv::Mat result;
  cv::cvtColor(pixels, result, is_rgb ? cv::COLOR_RGB2GRAY : cv::COLOR_BGR2GRAY);
  return result;
}

cv::Mat Picture::channel(int number) const {
  if (pixels.channels() == 1) return pixels;
  cv::Mat result;
  cv::extractChannel(pixels, result, is_rgb ? number : 2 - number);
  return result;
}

Picture shown(const Frame& frame, const std::optional<Box>& roi, std::optional<int> bit_depth) {
  const cv::Mat whole = checked(frame);
  const auto [left, top, width, height] = roi.value_or(Box{0, 0, frame.width, frame.height});
  if (left < 0 || top < 0 || width < 1 || height < 1 || width > frame.width - left || height > frame.height - top) {
    throw Error(cv::format("The region %d,%d,%d,%d does not fit in a frame of %dx%d.", left, top, width, height,
                           frame.width, frame.height));
  }
  const cv::Mat region = whole(cv::Rect(left, top, width, height));
  return {frame.format == PixelFormat::Mono16 ? narrowed(region, bit_depth) : region, frame.format == PixelFormat::Rgb};
}

}  // namespace slimheads
