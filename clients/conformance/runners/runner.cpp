// Answers a file of requests with the C++ library. README.md, one folder up, has the format.

#include <chrono>
#include <fstream>
#include <functional>
#include <future>
#include <iostream>
#include <nlohmann/json.hpp>
#include <slimheads/slimheads.hpp>
#include <sstream>

using Json = nlohmann::json;
using Call = std::function<Json()>;

namespace slimheads {

NLOHMANN_JSON_SERIALIZE_ENUM(PixelFormat, {{PixelFormat::Mono8, "mono8"},
                                           {PixelFormat::Mono16, "mono16"},
                                           {PixelFormat::Rgb, "rgb"},
                                           {PixelFormat::Bgr, "bgr"},
                                           {PixelFormat::Bgra, "bgra"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Box, left, top, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, label, confidence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Character, text, confidence, box, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reading, text, status, confidence, characters, reason)

void to_json(Json& json, const Answer& one) {
  json = {{"label", one.label ? Json(*one.label) : Json()}, {"confidence", one.confidence}, {"top", one.top}};
}

void to_json(Json& json, const Prediction& one) {
  json = {{"answers", one.answers}, {"tags", one.tags},     {"verdict", one.verdict},
          {"reason", one.reason},   {"defect", one.defect}, {"heat_map", one.heat_map.values}};
  json["reject_score"] = one.reject_score ? Json(*one.reject_score) : Json();
}

}  // namespace slimheads

std::string content_of(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

Json or_error(const Call& call) {
  try {
    return call();
  } catch (const slimheads::Error& error) {
    return {{"error", error.what()}};
  }
}

// For each input, the call that answers it.
template <typename Answerer>
std::vector<Call> calls_of(const Json& inputs, Answerer answer) {
  std::vector<Call> calls;
  for (const Json& input : inputs) {
    const std::string pixels = content_of(input.value("file", ""));
    calls.push_back([=] {
      if (input.contains("text")) return answer(input, {});
      return answer(input,
                    {pixels.data(), pixels.size(), input["width"], input["height"], input["format"], input["stride"]});
    });
  }
  return calls;
}

std::vector<Call> reading_calls(const Json& request) {
  const Json& given = request["options"];
  slimheads::ReaderOptions options;
  options.pattern = given.value("pattern", options.pattern);
  if (given.contains("expect")) options.expect = given["expect"].get<std::vector<std::string>>();
  options.min_confidence = given.value("min_confidence", options.min_confidence);
  options.upright = given.value("upright", false);
  if (given.contains("roi")) options.roi = given["roi"].get<slimheads::Box>();
  if (given.contains("bit_depth")) options.bit_depth = given["bit_depth"].get<int>();
  const slimheads::Reader reader(request["model"].is_null() ? BASE_READER : request["model"].get<std::string>(),
                                 options);
  return calls_of(request["inputs"],
                  [=](const Json&, const slimheads::Frame& frame) { return Json(reader.read(frame)); });
}

std::vector<Call> predicting_calls(const Json& request) {
  const Json& given = request["options"];
  slimheads::PredictorOptions options;
  options.top_k = given.value("top_k", 1);
  options.min_confidence = given.value("min_confidence", 0.0);
  options.heat_maps = given.value("heat_maps", false);
  if (given.contains("bit_depth")) options.bit_depth = given["bit_depth"].get<int>();
  const slimheads::Predictor predictor(request["model"].get<std::string>(), options);
  return calls_of(request["inputs"], [=](const Json& input, const slimheads::Frame& frame) {
    return Json(input.contains("text") ? predictor.predict(input["text"].get<std::string>())
                                       : predictor.predict(frame));
  });
}

Json measured(const Call& call, int count) {
  std::vector<double> times(count);
  Json statuses;
  for (int number = 0; number < count; ++number) {
    const auto start = std::chrono::steady_clock::now();
    call();
    times[number] = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    if (number == count / 4 || number == count - 1) statuses.push_back(content_of("/proc/self/status"));
  }
  return {{"times", times}, {"statuses", statuses}};
}

Json answers_to(const Json& request) {
  const std::vector<Call> calls = request["reads"] ? reading_calls(request) : predicting_calls(request);
  if (request.contains("calls")) return measured(calls[0], request["calls"]);
  std::vector<std::future<Json>> running;
  for (const Call& call : calls) running.push_back(std::async(std::launch::async, or_error, call));
  Json answers = Json::array();
  for (auto& one : running) answers.push_back(one.get());
  return answers;
}

int main(int, char** args) {
  for (const Json& request : Json::parse(content_of(args[1]))) {
    std::cout << or_error([&] { return answers_to(request); }) << '\n';
  }
}
