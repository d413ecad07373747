nnconform_library(judge SOURCES *.cpp USES reference testcases reports)
nnconform_vectorize(nnconform_judge)
nnconform_tests(judge)
add_subdirectory(properties)
