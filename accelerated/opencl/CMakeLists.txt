find_package(OpenCL REQUIRED)

nnconform_library(opencl SOURCES *.cpp planning/*.cpp USES compiler PRIVATE OpenCL::OpenCL)
target_compile_definitions(nnconform_opencl PRIVATE NNCONFORM_VERSION="${PROJECT_VERSION}")
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
nnconform_embed(nnconform_opencl ${kernels})

nnconform_tests(opencl USES judge testcases PRIVATE OpenCL::OpenCL)

# Oclgrind simulates a device, and reports each race, stray access and misuse of the API. It keeps
# the exit status, so any report fails the test by its text.
find_program(NNCONFORM_OCLGRIND oclgrind)
if(NNCONFORM_TESTS AND NNCONFORM_OCLGRIND)
  set(oclgrind ${NNCONFORM_OCLGRIND} --check-api --data-races --uniform-writes)
  add_test(NAME opencl/Oclgrind WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${oclgrind} --max-wgsize 64
                   $<TARGET_FILE:opencl_tests> --gtest_filter=Kernels.Specialized*)
  add_test(NAME opencl/OclgrindGpu WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${oclgrind} --max-wgsize 256 --local-mem-size 49152 $<TARGET_FILE:opencl_tests>
                   --gtest_filter=GpuKernels.Specialized*:GpuKernels.Emulated*)
  set_tests_properties(opencl/Oclgrind opencl/OclgrindGpu PROPERTIES
    ENVIRONMENT NNCONFORM_OPENCL_CACHE=
    PASS_REGULAR_EXPRESSION "PASSED  . 2 tests"
    FAIL_REGULAR_EXPRESSION "Kernel: ;Oclgrind - ;OCLGRIND")
endif()
