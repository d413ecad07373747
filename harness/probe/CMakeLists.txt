nnconform_library(probe SOURCES *.cpp faults/*.cpp USES run reference)

nnconform_tests(probe)
