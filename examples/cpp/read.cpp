// Reads frames with FrameReader, and prints a line of JSON for each.
//
//   g++ -std=c++17 -O2 -I/usr/include/opencv4 read.cpp -o read
//       -lopencv_core -lopencv_imgproc -lopencv_imgcodecs -lopencv_dnn
//   ./read inference_graph_pb frame.png [more.png ...] [--pattern 'LOT\d{4}' ...]

#include <iostream>
#include <opencv2/imgcodecs.hpp>

#include "frame_reader.hpp"

int main(int argc, char** argv) try {
  std::vector<std::string> frames, patterns;
  for (int at = 2; at < argc; ++at) {
    const bool isPattern = argv[at] == std::string("--pattern") && at + 1 < argc;
    (isPattern ? patterns : frames).push_back(argv[at += isPattern]);
  }
  if (frames.empty()) {
    std::cerr << "usage: read EXPORT_FOLDER FRAME... [--pattern PATTERN]...\n";
    return 2;
  }
  FrameReader reader(argv[1]);
  for (const std::string& path : frames) {
    const cv::Mat frame = cv::imread(path, cv::IMREAD_ANYCOLOR);
    if (frame.empty()) {
      std::cerr << path << " is not a picture.\n";
      return 2;
    }
    const FrameReader::Reading reading = reader.read(frame, patterns);
    auto boxes = nlohmann::json::array();
    for (const auto& box : reading.boxes)
      boxes.push_back({{"x", box.x}, {"y", box.y}, {"length", box.length}, {"height", box.height}, {"angle", box.angle}});
    nlohmann::json answer{{"text", reading.text}, {"status", reading.status}, {"confidence", reading.confidence}};
    answer["reason"] = reading.reason.empty() ? nlohmann::json() : nlohmann::json(reading.reason);
    answer["boxes"] = boxes;
    std::cout << answer << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << "Cannot use the ONNX export in " << argv[1] << ": " << error.what() << '\n';
  return 2;
}
