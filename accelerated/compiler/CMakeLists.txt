nnconform_library(compiler SOURCES *.cpp lowering/*.cpp USES opset)
nnconform_embed(nnconform_compiler functions.inl)

nnconform_tests(compiler USES testcases)
