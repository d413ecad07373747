#pragma once

// Marks a loop that is worth the widest vectors. GCC can compile it twice, and pick the wider one
// when the program starts. That is too early for the sanitizers.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define NNCONFORM_WIDE_LOOP [[gnu::flatten, gnu::target_clones("avx2", "default")]]
#else
#define NNCONFORM_WIDE_LOOP [[gnu::flatten]]
#endif
