cmake_minimum_required(VERSION 4.4)
project(nnconform VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A conformance testbed for the W3C WebNN API")

set(minimum_gcc_version 16)
if(CMAKE_CROSSCOMPILING)
  set(minimum_gcc_version 15) # The newest aarch64 cross compiler on conda-forge.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS minimum_gcc_version)
  message(FATAL_ERROR
    "nnconform requires GCC ${minimum_gcc_version} or later, but ${CMAKE_CXX_COMPILER} is version "
    "${CMAKE_CXX_COMPILER_VERSION}. Install gxx=16 from conda-forge (see \"Toolchain\" in "
    "docs/installing.md), and delete ${CMAKE_BINARY_DIR}/CMakeCache.txt, which stores the compiler.")
endif()

option(NNCONFORM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NNCONFORM_INSTALL "Give rules to install and to package" ${PROJECT_IS_TOP_LEVEL})
option(NNCONFORM_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
if(NNCONFORM_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

foreach(folder opset reference accelerated testcases reports harness tools)
  add_subdirectory(${folder})
endforeach()

if(NNCONFORM_INSTALL)
  include(cmake/Install.cmake)
endif()
