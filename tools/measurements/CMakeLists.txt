# Programs that are built on request, as in: cmake --build build --target graph_cost

function(nnconform_measurement program)
  add_executable(${program} EXCLUDE_FROM_ALL ${program}.cpp)
  nnconform_configure(${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${program} PRIVATE ${ARGN})
endfunction()

nnconform_measurement(dispatch_cost nnconform::onnxruntime nnconform::runtime)
nnconform_measurement(graph_cost nnconform::runtime)
nnconform_measurement(model_speed nnconform::benchmarks nnconform::onnxruntime)
nnconform_measurement(trace_fault nnconform::judge nnconform::simd)

find_package(CLBlast QUIET)
if(CLBlast_FOUND)
  nnconform_measurement(versus_clblast nnconform::opencl nnconform::testcases clblast)
  target_compile_definitions(versus_clblast PRIVATE CL_TARGET_OPENCL_VERSION=120)
endif()
