find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(nnconform ${sources})
add_executable(nnconform::nnconform ALIAS nnconform)
nnconform_configure(nnconform)
set_target_properties(nnconform PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(nnconform PRIVATE ${PROJECT_SOURCE_DIR})
# The commands are thin, and most of the time to compile them goes on CLI11, so that is done once.
# At -O0, the linker would give every library this unit's slow copies of shared templates.
set_target_properties(nnconform PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(nnconform PRIVATE -O1)
target_link_libraries(nnconform PRIVATE
  CLI11::CLI11
  nnconform::audit
  nnconform::benchmarks
  nnconform::chromium
  nnconform::onnxruntime
  nnconform::opencl
  nnconform::plugin
  nnconform::probe
  nnconform::reference
  nnconform::run
  nnconform::runtime
  nnconform::wpt)

add_subdirectory(benchmarks)
add_subdirectory(fuzzer)
add_subdirectory(measurements)

# The tests run the program itself.
add_library(nnconform_cli INTERFACE)
add_library(nnconform::cli ALIAS nnconform_cli)
add_dependencies(nnconform_cli nnconform example_plugin)
target_include_directories(nnconform_cli INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(nnconform_cli INTERFACE NNCONFORM_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
nnconform_tests(cli USES chromium onnx)
add_subdirectory(reference-speed)
