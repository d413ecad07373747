foreach(folder judge run adapters probe audit)
  add_subdirectory(${folder})
endforeach()
