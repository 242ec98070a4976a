// From a camera frame to its string, as slimheads' Reader does it. Every constant comes from model.json.
// Keep one FrameReader for the life of the program, and one for each thread.

#pragma once
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <opencv2/dnn.hpp>
#include <opencv2/imgproc.hpp>
#include <optional>
#include <regex>

class FrameReader {
 public:
  struct Line {  // The box of a line's capitals about its middle, turned clockwise in radians.
    double x, y, length, height, angle;
    Line moved(double along, double below) const { return {x + along * cos(angle) - below * sin(angle), y + along * sin(angle) + below * cos(angle), length, height, angle}; }
    cv::Point2d offset(const Line& to) const { return {(to.x - x) * cos(angle) + (to.y - y) * sin(angle), (to.y - y) * cos(angle) - (to.x - x) * sin(angle)}; }
    Line spanning(double start, double end, double below = 0) const { Line line = moved((start + end) / 2, below); line.length = end - start; return line; }
    Line scaled(double by) const { return {x * by, y * by, length * by, height * by, angle}; }
    Line turned() const { return {x, y, length, height, angle + CV_PI}; }
  };
  struct Reading { std::string text, status = "no_text"; double confidence = 0; std::vector<Line> boxes; };

  explicit FrameReader(const std::string& folder)
      : model(nlohmann::json::parse(std::ifstream(folder + "/model.json"))), alphabet(model["alphabet"]),
        reader(cv::dnn::readNetFromONNX(folder + "/model.onnx")), finder(cv::dnn::readNetFromONNX(folder + "/finder.onnx")) {}

  // `frame` is 8-bit grey or BGR. `patterns` has one for each line.
  Reading read(cv::Mat frame, const std::vector<std::string>& patterns = {}, double minConfidence = 0.9) {
    if (frame.channels() == 3) cv::cvtColor(frame, frame, cv::COLOR_BGR2GRAY);
    std::vector<Read> lines = mainLines(frame, std::max<size_t>(patterns.size(), 1));
    if (lines.empty()) return {};
    std::sort(lines.begin(), lines.end(), [main = lines[0].line](auto& one, auto& other) { return main.offset(one.line).y < main.offset(other.line).y; });
    std::vector<Read> fitted = lines;
    bool fits = patterns.size() == lines.size();
    for (size_t row = 0; fits && row < lines.size(); ++row) fits = fit(patterns[row], fitted[row]);
    Reading reading{"", "", lines[0].printProbability, {}};
    for (const Read& one : fits ? fitted : lines) {
      reading.text += (reading.boxes.empty() ? "" : "\n") + spell(one.columns);
      reading.confidence *= one.confidence, reading.boxes.push_back(one.line);
    }
    reading.status = !patterns.empty() && !fits ? "no_match" : reading.confidence >= minConfidence ? "ok" : "uncertain";
    return reading;
  }

 private:
  struct Read {  // Evidence counts the sure characters. Peaks are the steps at which they are surest.
    Line line; cv::Mat1f steps; std::vector<int> columns, peaks; std::vector<double> middles;
    double evidence = 0, confidence = 0, printProbability = 1;
    double score() const { return evidence + confidence; }
  };
  const nlohmann::json model;
  const std::vector<std::string> alphabet;
  cv::dnn::Net reader, finder;
  double rule(const char* name) const { return model["finder"][name]; }
  double spec(const char* name) const { return model["input"][name]; }
  int stripWidth(double wanted) const { return std::clamp(floor(wanted / spec("step") + 0.5) * spec("step"), spec("min_width"), spec("max_width")); }
  std::string spell(const std::vector<int>& columns) const { std::string text; for (int column : columns) text += alphabet[column - 1]; return text; }

  std::vector<Read> mainLines(const cv::Mat& grey, size_t wanted) {
    const bool needsFinder = model["input"]["needs_finder"];
    std::optional<Read> whole;
    if (!needsFinder && wanted == 1) whole = readStrip({grey.cols / 2.0, grey.rows / 2.0, 1.0 * grey.cols, 1.0 * grey.rows, 0}, [&](double stretch) {
      cv::Mat strip;
      cv::resize(grey, strip, cv::Size(stripWidth(grey.cols * stretch * spec("height") / grey.rows), spec("height")), 0, 0, cv::INTER_AREA);
      return strip;
    });
    if (whole && !(whole->evidence >= rule("firm_evidence") || (grey.rows <= spec("crop_height") && whole->evidence))) whole.reset();
    if (whole && whole->confidence >= rule("sure")) return {*whole};
    std::vector<Read> chosen = search(grey, wanted);
    if (whole && whole->score() >= std::accumulate(chosen.begin(), chosen.end(), 0.0, [](double all, auto& one) { return all + one.score(); })) return {*whole};
    if (chosen.size() == 1 && !needsFinder) chosen[0].printProbability = std::min(chosen[0].evidence / rule("trusted_evidence"), 1.0);
    return chosen;
  }

  // Halves the frame again and again, and looks from the smallest copy up.
  std::vector<Read> search(const cv::Mat& grey, size_t wanted) {
    std::vector<cv::Mat> levels{grey};
    for (cv::Mat last = grey; std::min(last.rows, last.cols) >= 2 * rule("least_side"); last = levels.back())
      cv::resize(last(cv::Rect(0, 0, last.cols & ~1, last.rows & ~1)), levels.emplace_back(), {last.cols / 2, last.rows / 2}, 0, 0, cv::INTER_AREA);
    std::vector<Read> found, chosen;
    const auto isEnough = [&] { return chosen.size() >= wanted && chosen[0].evidence >= rule("firm_evidence"); };
    const auto salience = [&](const Read& one) { return pow(std::min(one.evidence, rule("firm_evidence")), 2) * one.line.height; };
    for (int level = levels.size() - 1; level >= 0 && levels[level].total() <= rule("most_pixels"); --level) {
      for (Line line : linesIn(levels[level])) {
        line = line.scaled(1 << level);
        const auto overlaps = [&](const Read& other) {
          const cv::Point2d apart = other.line.height >= line.height ? other.line.offset(line) : line.offset(other.line);
          return fabs(apart.y) < rule("overlap") * std::max(line.height, other.line.height) && fabs(apart.x) < (line.length + other.line.length) / 2;
        };
        if (isEnough() && line.height < rule("smaller_print") * chosen[0].line.height && !overlaps(chosen[0])) continue;
        Read one = along(levels, line, false);
        if (!chosen.empty() && cos(one.line.angle - chosen[0].line.angle) < -rule("parallel") && !overlaps(chosen[0])) one = along(levels, one.line.turned(), true);
        if (!one.evidence || std::any_of(found.begin(), found.end(), [&](auto& rival) { return overlaps(rival) && one.score() + rule("later_bonus") <= rival.score(); })) continue;
        found.erase(std::remove_if(found.begin(), found.end(), overlaps), found.end());
        found.insert(std::find_if(found.begin(), found.end(), [&](auto& other) { return salience(other) < salience(one); }), one);
        chosen.clear();
        for (const Read& other : found) {
          const double ratio = other.line.height / found[0].line.height;
          const bool isAlike = std::min(ratio, 1 / ratio) > rule("same_size") && other.evidence > rule("least_evidence");
          if (cos(other.line.angle - found[0].line.angle) > rule("parallel") && (isAlike || chosen.size() < wanted)) chosen.push_back(other);
        }
      }
      if (isEnough() && std::all_of(chosen.begin(), chosen.end(), [&](auto& one) { return one.line.height >= rule("firm_height") * (1 << level); })) break;
    }
    return chosen;
  }

  // The finder's map -> a bar for each connected core, with the pieces of one line joined.
  std::vector<Line> linesIn(const cv::Mat& grey) {
    const int step = rule("side_step");
    cv::Mat padded, labels, centres;
    cv::copyMakeBorder(grey, padded, 0, (step - grey.rows % step) % step, 0, (step - grey.cols % step) % step, cv::BORDER_REPLICATE);
    finder.setInput(cv::dnn::blobFromImage(padded));
    cv::Mat1i boxes;
    std::vector<int> order(cv::connectedComponentsWithStats(finder.forward() > rule("threshold"), labels, boxes, centres) - 1);
    std::iota(order.begin(), order.end(), 1);
    std::stable_sort(order.begin(), order.end(), [&](int one, int other) { return boxes(one, cv::CC_STAT_AREA) > boxes(other, cv::CC_STAT_AREA); });
    order.resize(std::min<size_t>(order.size(), 3 * rule("most_lines")));
    std::vector<Line> lines;
    for (int number : order) {
      const cv::Rect box(boxes(number, 0), boxes(number, 1), boxes(number, 2), boxes(number, 3));
      const cv::Moments m = cv::moments(labels(box) == number, true);
      const double length = sqrt(6 * (m.mu20 + m.mu02 + hypot(m.mu20 - m.mu02, 2 * m.mu11)) / m.m00 + 1), angle = atan2(2 * m.mu11, m.mu20 - m.mu02) / 2;
      const Line piece = Line{box.x + m.m10 / m.m00 + 0.5, box.y + m.m01 / m.m00 + 0.5, length, m.m00 / length / rule("core"), angle}.scaled(rule("cell"));
      if (piece.height < rule("least_height")) continue;
      const auto line = std::find_if(lines.begin(), lines.end(), [&](const Line& one) {
        return std::min(piece.height / one.height, one.height / piece.height) > rule("alike") && fabs(one.offset(piece).y) < rule("aside") * one.height &&
               fabs(one.offset(piece).x) - (one.length + piece.length) / 2 < rule("widest_gap") * one.height;
      });
      if (line == lines.end()) { lines.push_back(piece); continue; }
      const cv::Point2d apart = line->offset(piece);
      const double ratio = piece.length / (line->length + piece.length);
      *line = line->spanning(std::min(-line->length, 2 * apart.x - piece.length) / 2, std::max(line->length, 2 * apart.x + piece.length) / 2, ratio * apart.y);
      line->height += ratio * (piece.height - line->height);
    }
    lines.resize(std::min<size_t>(lines.size(), rule("most_lines")));
    return lines;
  }

  // Reads a line, and follows it for as long as its print runs on into the strip's margins.
  Read along(const std::vector<cv::Mat>& levels, Line line, bool isUpright) {
    const auto span = [&] { return line.length + 2 * rule("margin") * line.height; };
    const auto cut = [&](double stretch) {
      const double down = line.height / rule("print_height");
      const int width = stripWidth(span() * stretch / down), level = std::clamp<int>(floor(log2(down) + 0.3), 0, levels.size() - 1);
      const double across = span() / width, by = 1.0 / (1 << level), c = cos(line.angle) * by, s = sin(line.angle) * by;
      const Line first = line.moved((across - span()) / 2, (1 - spec("height")) * down / 2).scaled(by);
      const cv::Mat& source = levels[level];
      const auto pixel = [&](int x, int y) { return source.at<uchar>(std::clamp(y, 0, source.rows - 1), std::clamp(x, 0, source.cols - 1)); };
      cv::Mat1b strip(spec("height"), width);
      for (int at = 0; at < width * strip.rows; ++at) {  // Not warpAffine, which in older OpenCV rounds places to a 32nd.
        const double x = first.x - 0.5 + c * across * (at % width) - s * down * (at / width), left = floor(x);
        const double y = first.y - 0.5 + s * across * (at % width) + c * down * (at / width), top = floor(y);
        const auto blend = [&](int row) { return pixel(left, row) * (left + 1 - x) + pixel(left + 1, row) * (x - left); };
        strip(at / width, at % width) = cvRound(blend(top) * (top + 1 - y) + blend(top + 1) * (y - top));
      }
      return strip;
    };
    Read one = readStrip(line, cut, isUpright);
    for (int turn = 0; turn < rule("most_follows") && one.evidence; ++turn) {
      const auto at = [&](double middle) { return span() * (middle / one.steps.rows - 0.5); };
      line = one.line.spanning(std::min(-line.length / 2, at(one.middles[0]) - line.height / 2), std::max(line.length / 2, at(one.middles.back()) + line.height / 2));
      if (line.length < one.line.length + line.height / 2) break;
      const Read longer = readStrip(line, cut, true);
      if (longer.evidence < one.evidence - 0.5) break;
      one = longer;
    }
    return one;
  }

  // Either way up; and again, squeezed, if the characters are wide. `cut` gives the strip at a stretch.
  Read readStrip(const Line& line, const std::function<cv::Mat(double)>& cut, bool isUpright = false, double stretch = 0) {
    const double turnBelow = isUpright ? 0 : fabs(tan(line.angle)) > 1 ? 1 : model["turn_below"].get<double>();
    cv::Mat strip = cut(stretch ? stretch : spec("stretch"));
    Read one = decode(line, strip);
    if (one.confidence < turnBelow) {
      cv::flip(strip, strip, -1);
      Read rival = decode(line.turned(), strip);
      if (one.confidence < turnBelow * rival.confidence) rival.confidence *= 1 - one.confidence, one = rival;
    }
    const double pitch = one.middles.size() >= 3 ? spec("step") * (one.middles.back() - one.middles[0]) / (one.middles.size() - 1) : 0;
    const bool isWide = !stretch && pitch > rule("widest_pitch") && one.confidence < rule("sure");
    return isWide ? readStrip(line, cut, isUpright, spec("stretch") * rule("usual_pitch") / pitch) : one;
  }

  // The likeliest column at each step, without repeats and then without blanks.
  Read decode(const Line& line, const cv::Mat& strip) {
    reader.setInput(cv::dnn::blobFromImage(strip));
    Read one{line, reader.forward("probabilities").reshape(1, strip.cols / spec("step")).clone(), {}, {}, {}};
    const auto best = [&](int step) { return int(std::max_element(one.steps[step], one.steps[step] + one.steps.cols) - one.steps[step]); };
    double all = 0, solid = 0;
    for (int start = 0, end = 0, peak = 0; start < one.steps.rows; peak = start = end) {
      const int column = best(start);
      for (; end < one.steps.rows && best(end) == column; ++end) peak = one.steps(end, column) > one.steps(peak, column) ? end : peak;
      if (!column) continue;
      one.columns.push_back(column), one.peaks.push_back(peak), one.middles.push_back((start + end) / 2.0), all += pow(one.steps(peak, column), 2);
      if (model["finder"]["strokes"].get<std::string>().find(spell({column})) == std::string::npos) solid += pow(one.steps(peak, column), 2);
    }
    one.evidence = all >= one.columns.size() / 2.0 && (solid >= rule("least_solid") || all >= rule("firm_evidence")) ? all : 0;
    one.confidence = probability(one, std::vector<std::vector<int>>(one.columns.size()));
    return one;
  }

  // Whether the reading fits the pattern, which may settle O against 0 and I against 1 where the model itself wavers.
  bool fit(std::string pattern, Read& one) const {
    pattern.erase(std::remove(pattern.begin(), pattern.end(), ' '), pattern.end());
    const auto fits = [&, whole = std::regex(pattern)](const std::vector<int>& columns) { return std::regex_match(spell(columns), whole); };
    const auto with = [](std::vector<int> columns, size_t place, int column) { columns[place] = column; return columns; };
    const auto twins = [&](int column) {
      std::vector<int> found;
      for (const std::string group : model["finder"]["look_alikes"])
        for (int twin = 1; twin < one.steps.cols && group.find(spell({column})) != group.npos; ++twin)
          if (twin != column && group.find(spell({twin})) != group.npos) found.push_back(twin);
      return found;
    };
    std::vector<std::vector<int>> texts{one.columns}, ruledOut(one.columns.size());
    for (size_t place = 0, count = 1; place < one.columns.size(); ++place, count = texts.size())
      for (int twin : twins(one.columns[place]))
        for (size_t at = 0; at < count && texts.size() < 4096; ++at)
          if (one.steps(one.peaks[place], twin) > rule("plausible") * one.steps(one.peaks[place], one.columns[place])) texts.push_back(with(texts[at], place, twin));
    const auto text = std::find_if(texts.begin(), texts.end(), fits);
    if (text == texts.end()) return false;
    for (size_t place = 0; place < text->size(); ++place)
      for (int twin : twins((*text)[place])) if (!fits(with(*text, place, twin))) ruledOut[place].push_back(twin);
    one.columns = *text, one.confidence = probability(one, ruledOut);
    return true;
  }

  // Of a text: the sum over all the ways in which its characters can be spread over the steps. Odd states are characters.
  double probability(const Read& one, const std::vector<std::vector<int>>& ruledOut) const {
    std::vector<double> states(2 * one.columns.size() + 1);
    states[0] = 1;
    for (int step = 0; step < one.steps.rows; ++step)
      for (int state = states.size() - 1; state >= 0; --state) {
        const int place = state / 2, column = state % 2 ? one.columns[place] : 0;
        double own = one.steps(step, column), added = 0;
        if (column) for (int twin : ruledOut[place]) added += one.steps(step, twin);
        states[state] += (state ? states[state - 1] : 0) + (column && place && column != one.columns[place - 1] ? states[state - 2] : 0);
        states[state] *= own + (added && own > rule("plausible") * added ? added : 0);
      }
    return one.columns.empty() ? 0 : std::min(states.back() + states[states.size() - 2], 1.0);
  }
};
