# Property tests of the judge. The kernels here share no code with the judge or the reference.
nnconform_tests(judge_properties OPTIMIZED USES judge)
