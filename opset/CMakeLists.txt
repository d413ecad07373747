nnconform_library(opset SOURCES *.cpp defined/*.cpp operators/*.cpp
                  PUBLIC fmt::fmt nlohmann_json::nlohmann_json)

nnconform_tests(opset USES reference testcases)

add_subdirectory(onnx)
