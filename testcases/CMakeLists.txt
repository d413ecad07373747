nnconform_library(testcases SOURCES *.cpp generator/*.cpp USES opset onnx)

# The suite is compiled in, so the program works wherever it is put.
file(GLOB suite CONFIGURE_DEPENDS suite/*.json)
nnconform_embed(nnconform_testcases ${suite} suite/smoke.txt)
list(TRANSFORM suite REPLACE ".*/(.*)" "{\"\\1\",\n#include \"embedded/\\1.inc\"\n},")
list(JOIN suite "\n" suite)
file(CONFIGURE OUTPUT generated/embedded/suite.inc CONTENT "@suite@\n" @ONLY)

nnconform_tests(testcases USES run)
