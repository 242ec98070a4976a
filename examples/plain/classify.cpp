// Runs model.onnx with OpenCV's dnn module, and reads its description with nlohmann/json.
//
//   g++ -O2 -I/usr/include/opencv4 classify.cpp -o classify
//       -lopencv_core -lopencv_imgproc -lopencv_imgcodecs -lopencv_dnn
//   ./classify inference_graph_pb picture.png [more.png ...]

#include <algorithm>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <opencv2/dnn.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

void classify(cv::dnn::Net& net, const nlohmann::json& model, cv::Mat picture) {
  const auto& input = model["input"];

  if (input.contains("roi")) {
    const auto roi = input["roi"].get<std::vector<int>>();
    picture = picture(cv::Rect(roi[0], roi[1], roi[2], roi[3])).clone();
  }
  if (input["channels"] == 1) cv::cvtColor(picture, picture, cv::COLOR_BGR2GRAY);
  int width = input["width"];
  const int height = input["height"];
  if (input["kind"] == "line") {  // A line keeps its proportions, but for the model's stretch.
    const int step = input["step"];
    const int own =
        step * static_cast<int>(picture.cols * input["stretch"].get<double>() * height / picture.rows / step + 0.5);
    width = std::clamp<int>(own, input["min_width"], input["max_width"]);
  }
  // Resize first: blobFromImage would do it with INTER_LINEAR, which is not what training saw.
  cv::resize(picture, picture, cv::Size(width, height), 0, 0, cv::INTER_AREA);

  net.setInput(cv::dnn::blobFromImage(picture, 1.0, cv::Size(), cv::Scalar(), /*swapRB=*/true));
  std::vector<std::string> names;
  for (const auto& head : model["heads"]) names.push_back(head["tensor"]);
  if (model["exclusive"]) names.push_back("probabilities");
  const bool inspects = model.contains("inspection") && !model["inspection"].is_null();
  if (inspects) names.push_back("reject_score");
  std::vector<cv::Mat> outputs;
  net.forward(outputs, names);

  std::cout.precision(8);
  for (size_t head = 0; head < model["heads"].size(); ++head) {
    std::cout << names[head];
    for (size_t i = 0; i < outputs[head].total(); ++i) std::cout << ' ' << outputs[head].ptr<float>()[i];
    std::cout << '\n';
  }
  if (model.contains("alphabet")) {
    // The likeliest column at each step, without repeats and then without blanks.
    const size_t columns = model["alphabet"].size() + 1;
    std::cout << "answer: ";
    for (size_t at = 0, latest = 0; at < outputs[0].total(); at += columns) {
      const float* step = outputs[0].ptr<float>() + at;
      const size_t column = std::max_element(step, step + columns) - step;
      if (column && column != latest) std::cout << model["alphabet"][column - 1].get<std::string>();
      latest = column;
    }
    std::cout << '\n';
  }
  if (model["exclusive"]) {
    const cv::Mat& row = outputs[model["heads"].size()];
    const float* probabilities = row.ptr<float>();
    const float* best = std::max_element(probabilities, probabilities + row.total());
    std::cout << "answer: " << model["classes"][best - probabilities].get<std::string>() << ' ' << *best << '\n';
  }
  if (inspects) {
    const float score = *outputs.back().ptr<float>();
    const bool passes = score < model["inspection"]["threshold"].get<double>();
    std::cout << "verdict: " << (passes ? "pass " : "reject ") << score << '\n';
  }
}

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: classify EXPORT_FOLDER PICTURE...\n";
    return 2;
  }
  // Loading takes far longer than classifying, so do it once.
  const std::string folder = argv[1];
  const auto model = nlohmann::json::parse(std::ifstream(folder + "/model.json"));
  cv::dnn::Net net = cv::dnn::readNetFromONNX(folder + "/model.onnx");
  for (int at = 2; at < argc; ++at) {
    const cv::Mat picture = cv::imread(argv[at]);
    if (picture.empty()) {
      std::cerr << argv[at] << " is not a picture.\n";
      return 2;
    }
    classify(net, model, picture);
  }
} catch (const std::exception& error) {
  std::cerr << "Cannot use the ONNX export in " << argv[1] << ": " << error.what() << '\n';
  return 2;
}
