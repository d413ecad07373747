# Built on request, where there is a BLAS to compare with.
find_package(OpenBLAS QUIET CONFIG)
find_package(TBB REQUIRED)
if(OpenBLAS_FOUND)
  add_executable(reference_speed EXCLUDE_FROM_ALL reference_speed.cpp)
  nnconform_configure(reference_speed)
  target_compile_options(reference_speed PRIVATE -O3)
  target_include_directories(reference_speed SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(reference_speed PRIVATE
    nnconform::judge nnconform::simd TBB::tbb ${OpenBLAS_LIBRARIES})
endif()
