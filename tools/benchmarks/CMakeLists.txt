nnconform_library(benchmarks SOURCES *.cpp USES run simd)
nnconform_embed(nnconform_benchmarks
  workloads/standard.json workloads/odd.json workloads/operators.json)

nnconform_tests(benchmarks)
