find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)

nnconform_library(reference
  SOURCES *.cpp exact/*.cpp loops/*.cpp movement/*.cpp numbers/*.cpp rounding/*.cpp tolerance/*.cpp
  USES opset
  PRIVATE Boost::headers Eigen3::Eigen TBB::tbb)
target_compile_definitions(nnconform_reference PRIVATE
  NNCONFORM_VERSION="${PROJECT_VERSION}" EIGEN_DONT_PARALLELIZE)
nnconform_vectorize(nnconform_reference)

file(GLOB profiles CONFIGURE_DEPENDS profiles/*.json)
nnconform_embed(nnconform_reference ${profiles} definitions/errata.json definitions/formulas.json)

# Every element goes through these, so they are worth vectorizing. Few go through the last.
set_source_files_properties(numbers/matrix.cpp numbers/panel_product.cpp rounding/estimate.cpp
  rounding/plain.cpp tolerance/brackets.cpp tolerance/statistical_pass.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;$<$<CXX_COMPILER_ID:GNU>:-fno-thread-jumps>" SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(exact/precise_walk.cpp exact/quick_walk.cpp rounding/precise.cpp PROPERTIES
  COMPILE_OPTIONS -O1 SKIP_UNITY_BUILD_INCLUSION ON)

if(NNCONFORM_TESTS)
  find_library(MPFR_LIBRARY mpfr REQUIRED)
endif()
nnconform_tests(reference USES testcases PRIVATE ${MPFR_LIBRARY})
