// Runs slimheads models: classes, verdicts, heat maps and lines of print. All strings are UTF-8.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace slimheads {

// A mistake in a model, a frame or an option. The message names the cause and the remedy.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Mono16 has its values in the low bits. The fourth byte of Bgra is ignored.
enum class PixelFormat { Mono8, Mono16, Rgb, Bgr, Bgra };

// A camera's buffer. It is neither changed nor kept.
struct Frame {
  const void* pixels = nullptr;
  std::size_t size = 0;  // In bytes.
  int width = 0, height = 0;
  PixelFormat format = PixelFormat::Mono8;
  std::size_t stride = 0;  // Bytes from one row to the next; 0 for rows without padding.
};

struct Box {
  int left = 0, top = 0, width = 0, height = 0;
};

struct Candidate {
  std::string label;
  double confidence;
};

struct Answer {
  std::optional<std::string> label;  // None where the model declines.
  double confidence = 0;
  std::vector<Candidate> top;  // The likeliest classes, best first.
};

// Row by row. Stretch it over the picture, or over its region.
struct HeatMap {
  int rows = 0, columns = 0;
  std::vector<float> values;
};

// With independent heads, `label`, `confidence` and `top` are only in `answers`.
struct Prediction : Answer {
  std::map<std::string, Answer> answers;
  std::vector<std::string> tags;  // Those that apply, for a model that was trained on tags.
  std::string verdict;            // "pass" or "reject", for a model with a good class.
  std::optional<double> reject_score;
  std::string reason;  // For a rejected part: "defect" or "unfamiliar".
  std::string defect;  // The likeliest class but the good one, where the reason is "defect".
  HeatMap heat_map;    // If it was asked for.
};

struct PredictorOptions {
  int top_k = 1;              // How many classes each answer lists.
  double min_confidence = 0;  // Below this, an answer has no label. It has no effect on a verdict.
  bool heat_maps = false;
  std::optional<int> bit_depth;  // The bits in use in Mono16 frames, if not those of the training set.
  int threads = 0;               // For each call; by default one a core.
};

// Classifies pictures or texts, and judges parts. Open it once, and share it between threads.
class Predictor {
 public:
  // Takes an export folder, or an ONNX file of it.
  explicit Predictor(const std::filesystem::path& model_path, const PredictorOptions& options = {});
  Prediction predict(const Frame& frame) const;
  Prediction predict(const std::string& text) const;

 private:
  class Implementation;
  std::shared_ptr<const Implementation> implementation_;
};

struct Character {
  std::string text;
  double confidence;
  Box box;   // In the frame.
  int line;  // Counted from the top, from 0.
};

struct Reading {
  std::string text;    // No spaces; lines are joined by a newline.
  std::string status;  // "ok", "uncertain", "no_match" or "no_text".
  double confidence;   // The probability that all of the text is right.
  std::vector<Character> characters;
  std::string reason;  // Why it is not ok.
};

struct ReaderOptions {
  std::vector<std::string> pattern;  // One regular expression for each line.
  // The text of each line. It is compared with the reading, and never steers it.
  std::optional<std::vector<std::string>> expect;
  std::optional<Box> roi;        // The part of the frame to read.
  double min_confidence = 0.9;   // Below this, a reading is not ok.
  bool upright = false;          // The print is never upside down, so 0699 is not 6690.
  std::optional<int> bit_depth;  // The bits in use in Mono16 frames, if not those of the training set.
  int threads = 0;               // For each call; by default one a core.
};

// Reads the print in a crop of one line, or in a whole frame. Open it once, and share it between threads.
class Reader {
 public:
  // Takes an export folder, or an ONNX file of it. CMake's slimheads_BASE_READER is that of the shipped reader.
  explicit Reader(const std::filesystem::path& model_path, const ReaderOptions& options = {});
  Reading read(const Frame& frame) const;

 private:
  class Implementation;
  std::shared_ptr<const Implementation> implementation_;
};

}  // namespace slimheads
