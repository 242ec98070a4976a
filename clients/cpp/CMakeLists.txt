cmake_minimum_required(VERSION 3.21)
project(slimheads VERSION 0.3.0 LANGUAGES CXX)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(OnnxRuntime MODULE REQUIRED)
find_package(OpenCV REQUIRED COMPONENTS core imgproc)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(nlohmann_json 3.11 REQUIRED)

add_library(slimheads
  src/frame.cpp src/model.cpp src/predictor.cpp src/reader.cpp src/unicode.cpp
  src/lines/decoding.cpp src/lines/finder.cpp src/lines/pattern.cpp src/lines/search.cpp src/lines/strip.cpp)
add_library(slimheads::slimheads ALIAS slimheads)
set_target_properties(slimheads PROPERTIES POSITION_INDEPENDENT_CODE ON WINDOWS_EXPORT_ALL_SYMBOLS ON)
target_compile_features(slimheads PUBLIC cxx_std_17)
target_include_directories(slimheads
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(slimheads PRIVATE
  OnnxRuntime::OnnxRuntime opencv_core opencv_imgproc ICU::uc ICU::i18n $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
if(MSVC)
  target_compile_options(slimheads PRIVATE /W3 /utf-8)
else()
  target_compile_options(slimheads PRIVATE -Wall -Wextra)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/slimheads)
set(reader_folder ${CMAKE_INSTALL_DATADIR}/slimheads/base_reader)
configure_package_config_file(cmake/slimheadsConfig.cmake.in slimheadsConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS reader_folder)
write_basic_package_version_file(slimheadsConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS slimheads EXPORT slimheadsTargets)
install(EXPORT slimheadsTargets NAMESPACE slimheads:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/slimheadsConfig.cmake ${PROJECT_BINARY_DIR}/slimheadsConfigVersion.cmake
  cmake/FindOnnxRuntime.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY ../../slimheads/inference/base_reader/ DESTINATION ${reader_folder} PATTERN *.npz EXCLUDE)
