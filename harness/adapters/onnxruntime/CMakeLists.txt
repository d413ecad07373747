nnconform_library(onnxruntime SOURCES *.cpp USES opset onnx PRIVATE ${CMAKE_DL_LIBS})
nnconform_tests(onnxruntime USES run)
