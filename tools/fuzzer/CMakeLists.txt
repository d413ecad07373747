# It needs libFuzzer, and finds most with the `fuzz` preset. tools/fuzz-readers runs it.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  find_package(Protobuf CONFIG QUIET)
  find_package(Protobuf REQUIRED)
  find_package(ONNX REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(reader_fuzzer EXCLUDE_FROM_ALL ${sources})
  nnconform_configure(reader_fuzzer)
  target_include_directories(reader_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  # Only the readers are to guide the search, and not the code that drives them.
  target_compile_options(reader_fuzzer PRIVATE -fno-sanitize=fuzzer-no-link)
  target_link_options(reader_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(reader_fuzzer PRIVATE nnconform::run
                        $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)
endif()

# No reader runs the reference's arithmetic or the judge, which take the longest to instrument.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES fuzzer-no-link)
  foreach(target nnconform_reference nnconform_judge)
    target_compile_options(${target} PRIVATE -O0 -fno-sanitize=all -fno-coverage-mapping
                           -fno-profile-instr-generate)
  endforeach()
  separate_arguments(instrumented UNIX_COMMAND ${CMAKE_CXX_FLAGS_RELEASE})
  set_source_files_properties(${PROJECT_SOURCE_DIR}/reference/profile.cpp
    TARGET_DIRECTORY nnconform_reference PROPERTIES COMPILE_OPTIONS "${instrumented}")
endif()
