// From a camera frame to its string, as slimheads' Reader does it.
// Keep one FrameReader for the life of the program, and one for each thread.

#pragma once
#include <fstream>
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
    bool isApart(const Line& other) const { return fabs(offset(other).y) > (height + other.height) / 3; }
    // In the other's direction; none if it lies askew to that. A lone character has no direction of its own.
    std::optional<Line> alignedWith(const Line& other) const {
      if (fabs(sin(angle - other.angle)) * length > 1.5 * height) return {};
      if (length < 3 * height) return Line{x, y, length, height, other.angle};
      return cos(angle - other.angle) > 0 ? *this : turned();
    }
  };
  struct Reading { std::string text, status = "no_text", reason = "no_print"; double confidence = 0; std::vector<Line> boxes; };

  explicit FrameReader(const std::string& folder)
      : model(nlohmann::json::parse(std::ifstream(folder + "/model.json"))), alphabet(model["alphabet"]),
        reader(cv::dnn::readNetFromONNX(folder + "/model.onnx")), finder(cv::dnn::readNetFromONNX(folder + "/finder.onnx")) {}

  // `frame` is 8-bit grey or BGR. `patterns` has one for each line.
  Reading read(cv::Mat frame, const std::vector<std::string>& patterns = {}, double minConfidence = 0.9) {
    if (frame.channels() == 3) cv::cvtColor(frame, frame, cv::COLOR_BGR2GRAY);
    const Print print = printIn(frame, patterns.empty() ? model["input"].value("rows", 1u) : patterns.size());
    if (print.rows.empty()) return {};
    std::vector<Row> fitted = print.rows;
    bool fits = patterns.size() == fitted.size();
    for (size_t row = 0; fits && row < fitted.size(); ++row) fits = fit(patterns[row], fitted[row]);
    Reading reading{"", "", print.doubt, print.doubt.empty() ? 1 : 0.5, {}};
    for (const Row& row : fits ? fitted : print.rows) {
      reading.text += (reading.boxes.empty() ? "" : "\n") + spell(row.columns);
      reading.confidence *= row.confidence;
      reading.boxes.push_back(row.line);
    }
    if (!patterns.empty() && !fits) reading.reason = "pattern";
    if (reading.reason.empty() && reading.confidence < minConfidence) reading.reason = "low_confidence";
    reading.status = reading.reason.empty() ? "ok" : reading.reason == "pattern" ? "no_match" : "uncertain";
    return reading;
  }

 private:
  // The Python package's reading/ folder explains these.
  static constexpr int LEAST_SIDE = 16, SIDE_STEP = 8, CELL = 2, LEAST_HEIGHT = 8, FIRM_HEIGHT = 16, PRINT_HEIGHT = 21;
  static constexpr size_t MOST_PIXELS = 8'000'000, MOST_LINES = 16;
  static constexpr double CORE = 0.5, MARGIN = 2.5, SURE = 0.9, LEAST_SCORE = 1, LEGIBLE = 2.5, SAME_SIZE = 0.7;
  static constexpr double HALF_SIZE = 0.45, ILLEGIBLE = 0.05, NEAR_EDGE = 1, FAR_FROM_EDGE = 3, PLAUSIBLE = 0.02;
  static constexpr const char *TURNABLE = "0125689HIMNOSWXZbdlnopqsuxz-+=/:", *LOOK_ALIKES[] = {"0Oo", "1Il"};

  struct Row {  // Peaks are the steps at which the characters are surest.
    Line line; cv::Mat1f steps; std::vector<int> columns, peaks; std::vector<double> middles;
    double confidence = 0, score = 0;
    bool isAmbiguous = false;
    bool beats(const Row& other) const { return score > other.score + 1; }
  };
  struct Print {
    std::vector<Row> rows;
    std::string doubt;
    double score() const { double all = 0; for (const Row& row : rows) all += row.score; return all; }
  };
  const nlohmann::json model;
  const std::vector<std::string> alphabet;
  cv::dnn::Net reader, finder;
  double spec(const char* name) const { return model["input"][name]; }
  int stripWidth(double wanted) const { return std::clamp(floor(wanted / spec("step") + 0.5) * spec("step"), spec("min_width"), spec("max_width")); }
  std::string spell(const std::vector<int>& columns) const { std::string text; for (int column : columns) text += alphabet[column - 1]; return text; }

  bool isTurnable(const Row& row) const { return spell(row.columns).find_first_not_of(TURNABLE) == std::string::npos; }
  bool needsFinder() const { return model["input"].value("needs_finder", false); }
  std::optional<double> direction() const {
    const auto value = model["input"].value("direction", nlohmann::json());
    return value.is_null() ? std::nullopt : std::optional(value.get<double>());
  }

  // The picture read as one line, if that is sure or better than what the finder leads to.
  Print printIn(const cv::Mat& grey, size_t wanted) {
    Print crop;
    if (!needsFinder() && wanted == 1) {
      const Row row = whole(grey);
      if (row.score >= LEGIBLE || (!row.columns.empty() && grey.rows <= spec("crop_height"))) {
        crop = {{row}, doubtOf({row}, grey)};
        if (row.confidence >= SURE) return crop;
      }
    }
    const Print found = find(grey, wanted);
    if (found.doubt == "unread_print") crop.doubt = found.doubt;
    return crop.score() >= found.score() ? crop : found;
  }

  Row whole(const cv::Mat& grey) {
    cv::Mat strip;
    const cv::Size size(stripWidth(grey.cols * spec("stretch") * spec("height") / grey.rows), spec("height"));
    cv::resize(grey, strip, size, 0, 0, cv::INTER_AREA);
    Row row = eitherWayUp({grey.cols / 2.0, grey.rows / 2.0, 1.0 * grey.cols, 1.0 * grey.rows, 0}, strip);
    const auto along = [&](double middle) { return grey.cols * (middle / row.steps.rows - 0.5); };
    if (!row.middles.empty()) row.line = row.line.spanning(along(row.middles.front()), along(row.middles.back()));
    return row;
  }

  // Looks from the smallest copy of the frame up. All that is as large as the main line must be read.
  Print find(const cv::Mat& grey, size_t wanted) {
    std::vector<cv::Mat> levels{grey};
    for (cv::Mat last = grey; std::min(last.rows, last.cols) >= 2 * LEAST_SIDE; last = levels.back()) {
      const cv::Mat even = last(cv::Rect(0, 0, last.cols & ~1, last.rows & ~1));
      cv::resize(even, levels.emplace_back(), even.size() / 2, 0, 0, cv::INTER_AREA);
    }
    const int finest = std::count_if(levels.begin(), levels.end(), [](auto& one) { return one.total() > MOST_PIXELS; });
    std::vector<Row> rows;  // The main one first.
    std::vector<Line> seen;
    const auto isLegible = [&] { return !rows.empty() && rows[0].score >= LEGIBLE; };
    for (int level = levels.size() - 1; level >= finest && !(isLegible() && rows.size() >= wanted); --level) {
      std::vector<Line> lines = linesIn(levels[level]);
      for (Line& line : lines) {
        seen.push_back(line = line.scaled(1 << level));
        if (isLegible() || (level > finest && line.height < FIRM_HEIGHT << level)) continue;
        const Line likely = cos(line.angle - direction().value_or(0)) >= 0 ? line : line.turned();
        const Row row = eitherWayUp(likely, cutStrip(levels, likely));
        if (row.score > (rows.empty() ? LEAST_SCORE : rows[0].score)) rows = {row};
      }
      for (const Line& line : lines) {
        if (rows.empty() || (line.height < SAME_SIZE * rows[0].line.height && rows.size() >= wanted)) continue;
        const auto aligned = line.alignedWith(rows[0].line);
        if (!aligned || !std::all_of(rows.begin(), rows.end(), [&](auto& row) { return row.line.isApart(line); })) continue;
        if (const Row row = decode(*aligned, cutStrip(levels, *aligned)); row.score > LEAST_SCORE) rows.push_back(row);
      }
    }
    if (rows.empty()) return {};
    const Line main = rows[0].line;
    std::string doubt = isLegible() || needsFinder() ? doubtOf(rows, grey) : "too_short";
    for (const Line& line : seen)
      if (!isRead(line, rows) && !isSmallPrint(levels, line, main)) doubt = "unread_print";
    std::sort(rows.begin(), rows.end(), [&](auto& one, auto& other) { return main.offset(one.line).y < main.offset(other.line).y; });
    return {rows, doubt};
  }

  // A row that has lost its upper or its lower half is small too, but cannot be read.
  bool isSmallPrint(const std::vector<cv::Mat>& levels, const Line& line, const Line& main) {
    if (line.height < HALF_SIZE * main.height) return true;
    if (line.height >= SAME_SIZE * main.height) return false;
    const auto aligned = line.alignedWith(main);
    return !aligned || decode(*aligned, cutStrip(levels, *aligned)).confidence > ILLEGIBLE;
  }

  // Whether each of its ends lies in the strip of a row.
  static bool isRead(const Line& line, const std::vector<Row>& rows) {
    for (const int side : {-1, 1}) {
      const Line end = line.moved(side * (line.length - line.height) / 2, 0);
      const auto holds = [&](const Row& row) {
        return fabs(row.line.offset(end).x) < row.line.length / 2 + MARGIN * row.line.height && !row.line.isApart(end);
      };
      if (std::none_of(rows.begin(), rows.end(), holds)) return false;
    }
    return true;
  }

  // A crop is tight at both ends. Print that meets one edge and is far from the other may go on past it.
  std::string doubtOf(const std::vector<Row>& rows, const cv::Mat& grey) const {
    for (const auto& [axis, side] : {std::pair(&Line::x, grey.cols), std::pair(&Line::y, grey.rows)}) {
      double before = side, after = side;
      for (const Row& row : rows)
        for (const double along : {-0.5, 0.5})
          for (const double below : {-0.5, 0.5}) {
            const double place = row.line.moved(along * row.line.length, below * row.line.height).*axis;
            before = std::min(before, place);
            after = std::min(after, side - place);
          }
      const double height = rows[0].line.height;
      if (std::min(before, after) < NEAR_EDGE * height && std::max(before, after) > FAR_FROM_EDGE * height) return "at_edge";
    }
    const bool canTurn = std::all_of(rows.begin(), rows.end(), [&](auto& row) { return isTurnable(row); });
    return rows[0].isAmbiguous && canTurn ? "either_way_up" : "";
  }

  // The finder's map -> a bar for each connected core, with the pieces of one line joined.
  std::vector<Line> linesIn(const cv::Mat& grey) {
    const int step = SIDE_STEP;
    cv::Mat padded, labels, centres;
    cv::copyMakeBorder(grey, padded, 0, (step - grey.rows % step) % step, 0, (step - grey.cols % step) % step, cv::BORDER_REPLICATE);
    finder.setInput(cv::dnn::blobFromImage(padded));
    cv::Mat1i boxes;
    std::vector<int> order(cv::connectedComponentsWithStats(finder.forward() > 0.5, labels, boxes, centres) - 1);
    std::iota(order.begin(), order.end(), 1);
    std::stable_sort(order.begin(), order.end(), [&](int one, int other) { return boxes(one, cv::CC_STAT_AREA) > boxes(other, cv::CC_STAT_AREA); });
    order.resize(std::min<size_t>(order.size(), 3 * MOST_LINES));
    std::vector<Line> lines;
    for (int number : order) {
      const cv::Rect box(boxes(number, 0), boxes(number, 1), boxes(number, 2), boxes(number, 3));
      const cv::Moments m = cv::moments(labels(box) == number, true);
      const double length = sqrt(6 * (m.mu20 + m.mu02 + hypot(m.mu20 - m.mu02, 2 * m.mu11)) / m.m00 + 1), angle = atan2(2 * m.mu11, m.mu20 - m.mu02) / 2;
      const Line piece = Line{box.x + m.m10 / m.m00 + 0.5, box.y + m.m01 / m.m00 + 0.5, length, m.m00 / length / CORE, angle}.scaled(CELL);
      if (piece.height < LEAST_HEIGHT) continue;
      const auto line = std::find_if(lines.begin(), lines.end(), [&](const Line& one) {
        return std::min(piece.height / one.height, one.height / piece.height) > 0.6 &&
               fabs(one.offset(piece).y) < 0.4 * one.height && piece.alignedWith(one);
      });
      if (line == lines.end()) { lines.push_back(piece); continue; }
      const cv::Point2d apart = line->offset(piece);
      const double ratio = piece.length / (line->length + piece.length);
      *line = line->spanning(std::min(-line->length, 2 * apart.x - piece.length) / 2, std::max(line->length, 2 * apart.x + piece.length) / 2, ratio * apart.y);
      line->height += ratio * (piece.height - line->height);
    }
    const auto prominence = [](const Line& line) { return line.height * std::min(line.length, 4 * line.height); };
    std::stable_sort(lines.begin(), lines.end(), [&](auto& one, auto& other) { return prominence(one) > prominence(other); });
    lines.resize(std::min(lines.size(), MOST_LINES));
    return lines;
  }

  // The line cut out level, from the copy of the frame that is nearest to the reader's scale.
  cv::Mat cutStrip(const std::vector<cv::Mat>& levels, const Line& line) const {
    const double span = line.length + 2 * MARGIN * line.height, down = line.height / PRINT_HEIGHT;
    const int width = stripWidth(span / down), level = std::clamp<int>(floor(log2(down) + 0.3), 0, levels.size() - 1);
    const double across = span / width, by = 1.0 / (1 << level), c = cos(line.angle) * by, s = sin(line.angle) * by;
    const Line first = line.moved((across - span) / 2, (1 - spec("height")) * down / 2).scaled(by);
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
  }

  Row eitherWayUp(const Line& line, cv::Mat strip) {
    Row best = decode(line, strip);
    const bool isSettled = direction() && cos(line.angle - *direction()) > 0.5;
    if (best.confidence >= SURE && (isSettled || !isTurnable(best))) return best;
    cv::flip(strip, strip, -1);
    Row other = decode(line.turned(), strip);
    if (other.beats(best)) std::swap(best, other);
    best.isAmbiguous = other.columns != best.columns && !best.beats(other) && !isSettled;
    return best;
  }

  // The likeliest column at each step, without repeats and then without blanks.
  Row decode(const Line& line, const cv::Mat& strip) {
    reader.setInput(cv::dnn::blobFromImage(strip));
    Row one{line, reader.forward("probabilities").reshape(1, strip.cols / spec("step")).clone(), {}, {}, {}};
    const auto best = [&](int step) { return int(std::max_element(one.steps[step], one.steps[step] + one.steps.cols) - one.steps[step]); };
    for (int start = 0, end = 0, peak = 0; start < one.steps.rows; peak = start = end) {
      const int column = best(start);
      for (; end < one.steps.rows && best(end) == column; ++end) peak = one.steps(end, column) > one.steps(peak, column) ? end : peak;
      if (!column) continue;
      one.columns.push_back(column), one.peaks.push_back(peak), one.middles.push_back((start + end) / 2.0);
      one.score += one.steps(peak, column);
    }
    one.confidence = probability(one, std::vector<std::vector<int>>(one.columns.size()));
    one.score += one.confidence;
    return one;
  }

  // Whether the reading fits the pattern, which may settle O against 0 and I against 1 where the model itself wavers.
  bool fit(std::string pattern, Row& one) const {
    pattern.erase(std::remove(pattern.begin(), pattern.end(), ' '), pattern.end());
    const auto fits = [&, whole = std::regex(pattern)](const std::vector<int>& columns) { return std::regex_match(spell(columns), whole); };
    const auto with = [](std::vector<int> columns, size_t place, int column) { columns[place] = column; return columns; };
    const auto twins = [&](int column) {
      std::vector<int> found;
      for (const std::string group : LOOK_ALIKES)
        for (int twin = 1; twin < one.steps.cols && group.find(spell({column})) != group.npos; ++twin)
          if (twin != column && group.find(spell({twin})) != group.npos) found.push_back(twin);
      return found;
    };
    std::vector<std::vector<int>> texts{one.columns}, ruledOut(one.columns.size());
    for (size_t place = 0, count = 1; place < one.columns.size(); ++place, count = texts.size())
      for (int twin : twins(one.columns[place]))
        for (size_t at = 0; at < count && texts.size() < 4096; ++at)
          if (one.steps(one.peaks[place], twin) > PLAUSIBLE * one.steps(one.peaks[place], one.columns[place])) texts.push_back(with(texts[at], place, twin));
    const auto text = std::find_if(texts.begin(), texts.end(), fits);
    if (text == texts.end()) return false;
    for (size_t place = 0; place < text->size(); ++place)
      for (int twin : twins((*text)[place])) if (!fits(with(*text, place, twin))) ruledOut[place].push_back(twin);
    one.columns = *text, one.confidence = probability(one, ruledOut);
    return true;
  }

  // Of a text: the sum over all the ways in which its characters can be spread over the steps. Odd states are characters.
  double probability(const Row& one, const std::vector<std::vector<int>>& ruledOut) const {
    std::vector<double> states(2 * one.columns.size() + 1);
    states[0] = 1;
    for (int step = 0; step < one.steps.rows; ++step)
      for (int state = states.size() - 1; state >= 0; --state) {
        const int place = state / 2, column = state % 2 ? one.columns[place] : 0;
        double own = one.steps(step, column), added = 0;
        if (column) for (int twin : ruledOut[place]) added += one.steps(step, twin);
        states[state] += (state ? states[state - 1] : 0) + (column && place && column != one.columns[place - 1] ? states[state - 2] : 0);
        states[state] *= own + (added && own > PLAUSIBLE * added ? added : 0);
      }
    return one.columns.empty() ? 0 : std::min(states.back() + states[states.size() - 2], 1.0);
  }
};
