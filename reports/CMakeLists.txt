nnconform_library(reports SOURCES *.cpp USES opset)
nnconform_embed(nnconform_reports page/report.html page/report.css page/report.js)
nnconform_tests(reports)
