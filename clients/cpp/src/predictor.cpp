#include <opencv2/imgproc.hpp>
#include <unordered_map>

#include "frame.hpp"
#include "model.hpp"
#include "unicode.hpp"

namespace slimheads {

class Predictor::Implementation {
 public:
  Implementation(const std::filesystem::path& model_path, const PredictorOptions& options)
      : network_(model_file(model_path), options.threads),
        model_(network_.describe(options.bit_depth)),
        options_(options) {
    const InputSpec& spec = model_.input;
    if (options.top_k < 1) throw Error("top_k must be at least 1.");
    if (options.heat_maps && !model_.has("heat_map")) throw Error("The model has no heat map.");
    if (spec.kind == "line") throw Error("The model reads print. Use Reader.");
    if (spec.has_encoder) {
      throw Error("This library cannot run a minilm model. Let it teach the default network with --unlabelled_path.");
    }
    if (spec.kind == "text") token_pattern_.emplace(Text::fromUTF8(spec.token_pattern));
    for (std::size_t id = 0; id < spec.vocabulary.size(); ++id) ids_[spec.vocabulary[id]] = static_cast<int>(id);
    questions_ = model_.exclusive ? std::vector{as_one(model_.heads)} : model_.heads;
    for (const Head& head : questions_) outputs_.push_back(head.tensor);
    for (const char* name : {"reject_score", "unfamiliar_score", options.heat_maps ? "heat_map" : ""}) {
      if (model_.has(name)) outputs_.push_back(name);
    }
  }

  Prediction predict(const Frame& frame) const {
    if (token_pattern_) throw Error("The model classifies texts, not pictures.");
    const InputSpec& spec = model_.input;
    const Picture picture = shown(frame, spec.roi, spec.bit_depth);
    Picture resized{{}, picture.is_rgb};
    const cv::Size size(spec.width, spec.height);
    cv::resize(spec.channels == 1 ? picture.grey() : picture.pixels, resized.pixels, size, 0, 0, cv::INTER_AREA);
    std::vector<cv::Mat> planes;
    for (int channel = 0; channel < spec.channels; ++channel) planes.push_back(resized.channel(channel));
    return interpret(network_.run(planes, outputs_));
  }

  // The token rule: NFKC, lower case, then every match of the model's regular expression.
  Prediction predict(const std::string& text) const {
    if (!token_pattern_) throw Error("The model classifies pictures. Give it a Frame.");
    std::vector<std::int32_t> row;
    for (const std::string& token : token_pattern_->find_all(folded(text), model_.input.length)) {
      const auto known = ids_.find(token);
      row.push_back(known == ids_.end() ? kUnknownToken : known->second);
    }
    row.resize(model_.input.length);
    return interpret(network_.run(row, outputs_));
  }

 private:
  static constexpr int kUnknownToken = 1;

  static Head as_one(const std::vector<Head>& heads) {
    Head all{heads.size() == 1 ? heads[0].name : "label", "probabilities", {}};
    for (const Head& head : heads) all.classes.insert(all.classes.end(), head.classes.begin(), head.classes.end());
    return all;
  }

  Prediction interpret(const Outputs& outputs) const {
    Prediction prediction;
    for (const Head& head : questions_) {
      std::vector<Candidate> top = ranked(head, outputs);
      if (model_.good_class && contains(head.classes, *model_.good_class)) judge(top, outputs, prediction);
      top.resize(std::min<std::size_t>(top.size(), options_.top_k));
      Answer& answer = prediction.answers[head.name] = {std::nullopt, top[0].confidence, top};
      if (answer.confidence >= options_.min_confidence) answer.label = top[0].label;
      if (questions_.size() == 1) static_cast<Answer&>(prediction) = answer;
    }
    for (const std::string& tag : model_.tags) {
      if (prediction.answers.at(tag).label == "yes") prediction.tags.push_back(tag);
    }
    if (options_.heat_maps) {
      const cv::Mat_<float>& map = outputs.at("heat_map");
      prediction.heat_map = {map.rows, map.cols, {map.begin(), map.end()}};
    }
    return prediction;
  }

  std::vector<Candidate> ranked(const Head& head, const Outputs& outputs) const {
    cv::Mat_<float> probabilities = outputs.at(head.tensor).clone();
    if (!model_.exclusive) {
      cv::exp(probabilities - *std::max_element(probabilities.begin(), probabilities.end()), probabilities);
      probabilities /= cv::sum(probabilities)[0];
    }
    std::vector<Candidate> candidates;
    for (int at = 0; at < probabilities.cols; ++at) candidates.push_back({head.classes[at], probabilities(at)});
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const Candidate& one, const Candidate& other) { return one.confidence > other.confidence; });
    return candidates;
  }

  // Where a part is both a known defect and unfamiliar, the reason is the defect, which says more.
  void judge(const std::vector<Candidate>& candidates, const Outputs& outputs, Prediction& prediction) const {
    double not_good = 1, defects = 0;
    std::string likeliest_defect;
    for (const auto& [label, confidence] : candidates) {
      if (label == model_.good_class) {
        not_good -= confidence;
        continue;
      }
      defects += confidence;
      if (likeliest_defect.empty()) likeliest_defect = label;
    }
    const double threshold = model_.threshold;
    prediction.reject_score = model_.has("reject_score") ? outputs.at("reject_score")(0) : not_good;
    prediction.verdict = *prediction.reject_score < threshold ? "pass" : "reject";
    if (prediction.verdict == "pass") return;
    const bool is_familiar = !model_.has("unfamiliar_score") || outputs.at("unfamiliar_score")(0) < threshold;
    const bool is_known = defects >= not_good / 2 && (not_good >= threshold || is_familiar);
    prediction.reason = is_known ? "defect" : "unfamiliar";
    prediction.defect = is_known ? likeliest_defect : "";
  }

  Network network_;
  Description model_;
  PredictorOptions options_;
  std::vector<Head> questions_;  // What gets one answer: each independent head, or all exclusive ones as one.
  Strings outputs_;
  std::optional<Regex> token_pattern_;
  std::unordered_map<std::string, int> ids_;
};

Predictor::Predictor(const std::filesystem::path& model_path, const PredictorOptions& options)
    : implementation_(std::make_shared<Implementation>(model_path, options)) {}

Prediction Predictor::predict(const Frame& frame) const { return implementation_->predict(frame); }

Prediction Predictor::predict(const std::string& text) const { return implementation_->predict(text); }

}  // namespace slimheads
