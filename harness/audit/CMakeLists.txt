nnconform_library(audit SOURCES *.cpp USES probe)
nnconform_embed(nnconform_audit
  definitions/specification-quantizeLinear.json definitions/specification-where.json)

nnconform_tests(audit)
