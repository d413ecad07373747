find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)

nnconform_library(run SOURCES *.cpp USES opset testcases reports judge wpt
                  PRIVATE OpenSSL::Crypto Threads::Threads)
target_compile_definitions(nnconform_run PUBLIC NNCONFORM_VERSION="${PROJECT_VERSION}")
nnconform_tests(run)
