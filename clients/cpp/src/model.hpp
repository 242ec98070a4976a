// An ONNX file in ONNX Runtime, and what it says about itself.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <opencv2/core.hpp>

#include "slimheads/slimheads.hpp"

namespace slimheads {

using Strings = std::vector<std::string>;

struct Head {
  std::string name, tensor;
  Strings classes;
};

struct InputSpec {
  std::string kind;
  int height, width, channels;
  std::optional<int> bit_depth;
  std::optional<Box> roi;
  // For lines.
  int step, min_width, max_width, crop_height, rows;
  double stretch, print_height;
  bool needs_finder;
  std::optional<double> direction;
  // For texts.
  int length;
  std::string token_pattern;
  Strings vocabulary;
  bool has_encoder;
};

struct Description {
  InputSpec input;
  std::vector<Head> heads;
  bool exclusive;
  Strings outputs, tags;
  std::optional<std::string> good_class;
  double threshold;  // With a good class.

  // Whether the model has this tensor, and not just a head of that name.
  bool has(const std::string& output) const;
};

// By name. Each has the tensor's last axis as its columns.
using Outputs = std::map<std::string, cv::Mat_<float>>;

// Many threads may run it at once.
class Network {
 public:
  Network(const std::filesystem::path& file, int threads);
  Description describe(std::optional<int> bit_depth) const;
  Outputs run(const std::vector<cv::Mat>& planes, const Strings& outputs) const;
  Outputs run(std::vector<std::int32_t> token_ids, const Strings& outputs) const;

 private:
  Outputs run(const Ort::Value& input, const Strings& outputs) const;
  Error damaged() const;

  std::string name_, input_name_;
  mutable Ort::Session session_{nullptr};
};

std::filesystem::path model_file(const std::filesystem::path& model_path);

template <typename Values, typename Value>
bool contains(const Values& values, const Value& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

}  // namespace slimheads
