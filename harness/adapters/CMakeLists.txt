foreach(folder chromium onnxruntime plugin wpt)
  add_subdirectory(${folder})
endforeach()
