# The libraries are static, so whatever they link, a program that uses them must find too.

include(CMakeFindDependencyMacro)

find_dependency(Boost 1.74 CONFIG)
find_dependency(Eigen3 NO_MODULE)
find_dependency(fmt)
find_dependency(hwy 1.0)
find_dependency(nlohmann_json 3.11)
find_package(Protobuf CONFIG QUIET)
find_dependency(Protobuf)
find_dependency(ONNX)
find_dependency(OpenCL)
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(TBB)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/nnconformTargets.cmake)
