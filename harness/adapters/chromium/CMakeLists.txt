find_package(OpenSSL REQUIRED COMPONENTS Crypto)

nnconform_library(chromium SOURCES *.cpp USES run PRIVATE OpenSSL::Crypto)
nnconform_embed(nnconform_chromium worker.js)
