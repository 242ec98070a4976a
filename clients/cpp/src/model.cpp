#include "model.hpp"

#include <nlohmann/json.hpp>

namespace slimheads {
namespace {

using Json = nlohmann::json;
constexpr int kNewestFormat = 1;
constexpr char kAdvice[] = " Give the folder that export_inference_graph wrote, or its model.onnx.";

const Ort::Env& environment() {
  // Never destroyed, since a static Predictor may outlive it.
  static const Ort::Env* const shared = &(new Ort::Env(ORT_LOGGING_LEVEL_FATAL))->DisableTelemetryEvents();
  return *shared;
}

template <typename Value>
Ort::Value tensor_of(std::vector<Value>& values, const std::vector<std::int64_t>& shape) {
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(memory, values.data(), values.size(), shape.data(), shape.size());
}

template <typename Value>
std::optional<Value> unless_null(const Json& object, const char* key) {
  if (!object.contains(key) || object[key].is_null()) return std::nullopt;
  return object[key].get<Value>();
}

// The defaults are for keys that other kinds of input, or older models, lack.
InputSpec parse_input(const Json& json) {
  InputSpec spec;
  spec.kind = json.at("kind");
  spec.height = json.value("height", 0);
  spec.width = json.value("width", 0);
  spec.channels = json.value("channels", 0);
  spec.bit_depth = unless_null<int>(json, "bit_depth");
  if (const auto roi = unless_null<std::array<int, 4>>(json, "roi")) {
    spec.roi = Box{roi->at(0), roi->at(1), roi->at(2), roi->at(3)};
  }
  spec.step = json.value("step", 0);
  spec.min_width = json.value("min_width", 0);
  spec.max_width = json.value("max_width", 0);
  spec.crop_height = json.value("crop_height", 128);
  spec.rows = json.value("rows", 1);
  spec.stretch = json.value("stretch", 1.0);
  spec.print_height = json.value("print_height", 21.0);
  spec.needs_finder = json.value("needs_finder", false);
  spec.direction = unless_null<double>(json, "direction");
  spec.length = json.value("length", 0);
  spec.token_pattern = json.value("token_pattern", "");
  spec.vocabulary = json.value("vocabulary", Strings{});
  spec.has_encoder = unless_null<Json>(json, "encoder").has_value();
  return spec;
}

Description parse(const Json& json) {
  Description model;
  model.input = parse_input(json.at("input"));
  for (const Json& head : json.at("heads"))
    model.heads.push_back({head.at("name"), head.at("tensor"), head.at("classes")});
  model.exclusive = json.at("exclusive");
  model.outputs = json.value("outputs", Strings{});
  model.tags = json.value("tags", Strings{});
  model.good_class = unless_null<std::string>(json, "good_class");
  model.threshold = model.good_class ? json.at("inspection").at("threshold").get<double>() : 0;
  return model;
}

}  // namespace

bool Description::has(const std::string& output) const {
  const auto is_its_name = [&](const Head& head) { return head.tensor == output; };
  return contains(outputs, output) && std::none_of(heads.begin(), heads.end(), is_its_name);
}

std::filesystem::path model_file(const std::filesystem::path& model_path) {
  return std::filesystem::is_directory(model_path) ? model_path / "model.onnx" : model_path;
}

Network::Network(const std::filesystem::path& file, int threads) {
  const auto name = file.u8string();
  name_.assign(name.begin(), name.end());
  if (!std::filesystem::is_regular_file(file)) throw Error(name_ + " does not exist." + kAdvice);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(threads > 0 ? threads : cv::getNumberOfCPUs());
  // Long enough to bridge the gaps between layers. By default, an idle thread holds its core for 10 ms or more.
  options.AddConfigEntry("session.intra_op.spin_duration_us", "100");
  try {
    session_ = Ort::Session(environment(), file.c_str(), options);
    input_name_ = session_.GetInputNameAllocated(0, Ort::AllocatorWithDefaultOptions()).get();
  } catch (const Ort::Exception&) {
    throw damaged();
  }
}

Description Network::describe(std::optional<int> bit_depth) const {
  if (bit_depth && !contains(std::array{8, 10, 12, 14, 16}, *bit_depth)) {
    throw Error("bit_depth must be 8, 10, 12, 14 or 16.");
  }
  Ort::AllocatorWithDefaultOptions allocator;
  const auto text = session_.GetModelMetadata().LookupCustomMetadataMapAllocated("model_json", allocator);
  try {
    const Json json = Json::parse(text ? text.get() : "");
    if (const int version = json.at("format_version"); version > kNewestFormat) {
      throw Error(name_ + cv::format(" comes from a newer slimheads (format %d). Upgrade this library.", version));
    }
    Description model = parse(json);
    if (bit_depth) model.input.bit_depth = bit_depth;
    return model;
  } catch (const Json::exception&) {
    throw damaged();
  }
}

Outputs Network::run(const std::vector<cv::Mat>& planes, const Strings& outputs) const {
  const cv::Size size = planes[0].size();
  std::vector<float> values(planes.size() * size.area());
  for (std::size_t number = 0; number < planes.size(); ++number) {
    planes[number].convertTo(cv::Mat(size, CV_32F, &values[number * size.area()]), CV_32F);
  }
  return run(tensor_of(values, {1, static_cast<std::int64_t>(planes.size()), size.height, size.width}), outputs);
}

Outputs Network::run(std::vector<std::int32_t> token_ids, const Strings& outputs) const {
  return run(tensor_of(token_ids, {1, static_cast<std::int64_t>(token_ids.size())}), outputs);
}

Outputs Network::run(const Ort::Value& input, const Strings& outputs) const {
  std::vector<const char*> names;
  for (const std::string& name : outputs) names.push_back(name.c_str());
  const char* input_name = input_name_.c_str();
  auto results = session_.Run(Ort::RunOptions(), &input_name, &input, 1, names.data(), names.size());
  Outputs by_name;
  for (std::size_t number = 0; number < names.size(); ++number) {
    const auto form = results[number].GetTensorTypeAndShapeInfo();
    const int columns = static_cast<int>(form.GetShape().back());
    const int rows = static_cast<int>(form.GetElementCount()) / columns;
    by_name[outputs[number]] = cv::Mat_<float>(rows, columns, results[number].GetTensorMutableData<float>()).clone();
  }
  return by_name;
}

Error Network::damaged() const {
  return Error(name_ + " is cut off, damaged, or not a slimheads ONNX file." + kAdvice);
}

}  // namespace slimheads
