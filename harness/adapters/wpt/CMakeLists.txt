nnconform_library(wpt SOURCES *.cpp USES testcases reports)
