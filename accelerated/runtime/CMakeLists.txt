find_package(Threads REQUIRED)

nnconform_library(runtime SOURCES *.cpp USES opset onnx opencl simd PRIVATE Threads::Threads)

find_package(OpenCL REQUIRED)
nnconform_tests(runtime USES reference run testcases PRIVATE OpenCL::OpenCL)

# The program in the manual is a test.
if(NNCONFORM_TESTS)
  set(manual ${PROJECT_SOURCE_DIR}/docs/host-api.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
  file(READ ${manual} text)
  string(REGEX MATCH "```cpp\n(#include[^`]*)```" block "${text}")
  file(CONFIGURE OUTPUT example.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)
  add_executable(host_api_example ${CMAKE_CURRENT_BINARY_DIR}/example.cpp)
  nnconform_configure(host_api_example)
  target_compile_options(host_api_example PRIVATE -O0)
  target_link_libraries(host_api_example PRIVATE nnconform::runtime)
  add_test(NAME runtime/example COMMAND host_api_example)
  set_tests_properties(runtime/example PROPERTIES PASS_REGULAR_EXPRESSION "\n0 0 8 16 \n$")
endif()
