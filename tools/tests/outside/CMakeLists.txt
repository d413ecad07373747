# A project that is no part of nnconform, and uses it. With NNCONFORM_URL it fetches the source, and
# otherwise it finds an installed copy.

cmake_minimum_required(VERSION 4.4)
project(outside LANGUAGES CXX)

if(NNCONFORM_URL)
  include(FetchContent)
  FetchContent_Declare(nnconform GIT_REPOSITORY ${NNCONFORM_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(nnconform)
else()
  find_package(nnconform 0.1 REQUIRED)
endif()

add_executable(shapes shapes.cpp)
target_link_libraries(shapes PRIVATE nnconform::opset)

add_executable(verdict verdict.cpp)
target_link_libraries(verdict PRIVATE nnconform::run nnconform::simd)
