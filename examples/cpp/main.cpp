// example EXPORT_FOLDER FRAME WIDTH HEIGHT, where FRAME holds a camera's raw Mono8 bytes.
#include <fstream>
#include <iostream>
#include <slimheads/slimheads.hpp>

int main(int, char** args) {
  const slimheads::Predictor predictor(args[1]);
  const slimheads::Reader reader(BASE_READER);
  std::ifstream file(args[2], std::ios::binary);
  const std::string pixels(std::istreambuf_iterator<char>(file), {});
  const slimheads::Frame frame{pixels.data(), pixels.size(), std::stoi(args[3]), std::stoi(args[4])};
  const slimheads::Reading reading = reader.read(frame);
  std::cout << predictor.predict(frame).verdict << ' ' << reading.text << ' ' << reading.status << '\n';
}
