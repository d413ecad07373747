find_package(hwy 1.0 REQUIRED)
find_package(Threads REQUIRED)

nnconform_library(simd SOURCES *.cpp operations/*.cpp USES compiler PRIVATE hwy::hwy Threads::Threads)

# Each instruction set adds to the build time. Those without a fused multiply-add gain little over
# the portable code, and those whose vectors have no fixed size cannot be members of a struct.
target_compile_definitions(nnconform_simd PRIVATE HWY_COMPILE_ALL_ATTAINABLE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# Loops that are marked `omp simd` are left to the vectorizer. It must not merge the copies of a
# tile's fields, which would then wait on each other. Scratch holds a different type in each step.
# A jump table between the links of a chain can cost a misprediction for each.
target_compile_options(nnconform_simd PRIVATE
  -fopenmp-simd -fno-trapping-math -fno-tree-slp-vectorize -fno-strict-aliasing -fno-jump-tables)
# GCC would otherwise load a whole tile of operands ahead of the branch that uses them, and spill it.
target_compile_options(nnconform_simd PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fno-code-hoisting;-fno-tree-ter>")
set_source_files_properties(kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # Highway marks its vectors for this, and a std::array of them must match. No AES is emitted.
  set_property(SOURCE kernels.cpp PROPERTY COMPILE_OPTIONS -march=armv8-a+crypto)
endif()
set_property(SOURCE backend.cpp PROPERTY COMPILE_DEFINITIONS NNCONFORM_VERSION="${PROJECT_VERSION}")

nnconform_tests(simd USES judge testcases)
