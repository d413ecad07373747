foreach(folder compiler simd opencl runtime)
  add_subdirectory(${folder})
endforeach()
