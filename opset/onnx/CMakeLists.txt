# Current ONNX needs Protobuf's own package, and puts its targets in a namespace. Debian 12 has neither.
find_package(Protobuf CONFIG QUIET)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
if(TARGET ONNX::onnx)
  set(namespace ONNX::)
endif()

nnconform_library(onnx SOURCES *.cpp export/*.cpp import/*.cpp USES opset
  PRIVATE ${namespace}onnx_proto protobuf::libprotobuf)
nnconform_tests(onnx USES judge run testcases PRIVATE ${namespace}onnx protobuf::libprotobuf)
