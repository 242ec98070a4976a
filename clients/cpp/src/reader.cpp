#include "lines/search.hpp"
#include "unicode.hpp"

namespace slimheads {
namespace {

// A line break may also be typed as a backslash and an n.
Strings lines_of(const Strings& texts) {
  static const Regex line(uR"([^\r\n]+)");
  Strings lines;
  for (const std::string& text : texts) {
    Strings own = line.find_all(composed(text).findAndReplace(u"\\n", u"\n"));
    if (own.empty()) own.emplace_back();
    lines.insert(lines.end(), own.begin(), own.end());
  }
  return lines;
}

// As readings spell it.
std::string expected_text(const Strings& given, const Strings& alphabet) {
  static const Regex visible(uR"(\S)");
  std::string text;
  for (const std::string& line : lines_of(given)) {
    const Strings characters = visible.find_all(Text::fromUTF8(line));
    if (!text.empty() && !characters.empty()) text += '\n';
    for (const std::string& character : characters) {
      if (!contains(alphabet, character))
        throw Error("The model has no character for " + character + " in the expected text.");
      text += character;
    }
  }
  return text;
}

Description described(const Network& network, const ReaderOptions& options) {
  Description model = network.describe(options.bit_depth);
  if (model.input.kind != "line") throw Error("The model is a classifier. Use Predictor.");
  if (options.upright && !model.input.direction) model.input.direction = 0;
  return model;
}

}  // namespace

class Reader::Implementation {
 public:
  Implementation(const std::filesystem::path& file, const ReaderOptions& options)
      : reader_(file, options.threads),
        model_(described(reader_, options)),
        finder_(file.parent_path() / "finder.onnx", options.threads),
        options_(options),
        wanted_(model_.input.rows) {
    if (options.expect) {
      expected_ = expected_text(*options.expect, alphabet());
      wanted_ = 1 + std::count(expected_->begin(), expected_->end(), '\n');
    }
    for (const std::string& line : lines_of(options.pattern)) patterns_.push_back(parse_pattern(line, alphabet()));
    if (!patterns_.empty()) wanted_ = patterns_.size();
  }

  Reading read(const Frame& frame) const {
    const Search search{reader_, finder_, model_.input, alphabet(), wanted_};
    const auto [rows, doubt] = search.read(shown(frame, options_.roi, model_.input.bit_depth));
    if (rows.empty()) return {"", "no_text", 0, {}, "no_print"};
    const std::vector<Decoded> fitted = under_patterns(rows);
    Reading reading{"", "no_match", doubt.empty() ? 1 : 0.5, {}, doubt};
    for (std::size_t line = 0; line < rows.size(); ++line) {
      add_line(rows[line].strip, fitted.empty() ? rows[line].decoded : fitted[line], static_cast<int>(line), reading);
    }
    if (!patterns_.empty() && fitted.empty()) {
      reading.reason = "pattern";
    } else if (expected_ && expected_ != reading.text) {
      reading.reason = "expected_text";
    } else {
      if (doubt.empty() && !(reading.confidence >= options_.min_confidence)) reading.reason = "low_confidence";
      reading.status = reading.reason.empty() ? "ok" : "uncertain";
    }
    return reading;
  }

 private:
  const Strings& alphabet() const { return model_.heads.at(0).classes; }

  // Empty unless every line fits its own.
  std::vector<Decoded> under_patterns(const std::vector<Row>& rows) const {
    if (rows.size() != patterns_.size()) return {};
    std::vector<Decoded> fitted;
    for (std::size_t line = 0; line < rows.size(); ++line) {
      const auto decoded = under(patterns_[line], rows[line].probabilities, alphabet());
      if (!decoded) return {};
      fitted.push_back(*decoded);
    }
    return fitted;
  }

  void add_line(const Strip& strip, const Decoded& decoded, int line, Reading& reading) const {
    reading.text += (line ? "\n" : "") + decoded.text;
    reading.confidence *= decoded.confidence;
    std::vector<int> marks;
    for (const double middle : decoded.middles) marks.push_back(cvRound(model_.input.step * middle));
    const Box roi = options_.roi.value_or(Box{});
    const std::vector<Box> boxes = strip.boxes(marks, {roi.left, roi.top});
    for (std::size_t at = 0; at < boxes.size(); ++at) {
      reading.characters.push_back({decoded.characters[at], decoded.confidences[at], boxes[at], line});
    }
  }

  Network reader_;
  Description model_;
  Network finder_;
  ReaderOptions options_;
  std::size_t wanted_;
  std::vector<Pattern> patterns_;
  std::optional<std::string> expected_;
};

Reader::Reader(const std::filesystem::path& model_path, const ReaderOptions& options)
    : implementation_(std::make_shared<Implementation>(model_file(model_path), options)) {}

Reading Reader::read(const Frame& frame) const { return implementation_->read(frame); }

}  // namespace slimheads
