/* The C interface of a `plugin:LIBRARY` backend. The library exports nnconformPlugin().
 *
 * It is loaded in a worker process, and called from one thread at a time. What it prints is kept
 * with the next failure. Tensors are row-major and little-endian, float16 is IEEE binary16, and an
 * int4 or uint4 element takes a whole byte. A string that it returns must last until the next call.
 */

#ifndef NNCONFORM_PLUGIN_H
#define NNCONFORM_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

#define NNCONFORM_PLUGIN_VERSION 1

typedef struct {
  const char* dataType; /* WebNN's name, such as "float32". */
  size_t rank;
  const int64_t* shape;
  size_t elementCount;
  size_t byteLength;
  const void* constant; /* The values, or NULL unless this is a constant. */
} NnconformOperand;

/* An argument that is not an operand, under WebNN's name. */
typedef struct {
  const char* name;
  const char* json;   /* The value as JSON, which is exact for 64-bit integers too. */
  const char* choice; /* The value of an enumeration, such as "nchw", or NULL. */
  size_t count;       /* The numbers of a list, or the one number. A boolean is 0 or 1. */
  const double* numbers;
} NnconformOption;

typedef struct {
  const char* name; /* The method of MLGraphBuilder, such as "conv2d". */
  size_t inputCount;
  const char* const* inputNames; /* Such as "input", "filter" and "bias". */
  const int32_t* inputs;         /* Indices of operands. An optional one that is left out is -1. */
  size_t outputCount;
  const int32_t* outputs;
  size_t optionCount;
  /* Defaults are filled in, but for lists such as "axes" whose default depends on the input. */
  const NnconformOption* options;
} NnconformOperator;

/* A valid graph within the plugin's limits. Its operators are in the order of evaluation. */
typedef struct {
  size_t operandCount;
  const NnconformOperand* operands;
  size_t operatorCount;
  const NnconformOperator* operators;
  size_t inputCount;
  const int32_t* inputs;
  size_t outputCount;
  const int32_t* outputs;
} NnconformGraph;

typedef struct {
  uint32_t version; /* NNCONFORM_PLUGIN_VERSION. */

  /* A JSON object with "name" and "version", and optionally "engine", "devices", and "limits" in
   * the shape of opSupportLimits(). It is the worker protocol's reply to "hello". */
  const char* description;

  /* These two return NULL, or else why they failed. The graph lasts until it is released. The
   * buffers are in host memory, in the order of the graph's inputs and outputs. */
  const char* (*compile)(const NnconformGraph* graph, void** compiled);
  const char* (*dispatch)(void* compiled, const void* const* inputs, void* const* outputs);

  /* These two may be NULL. The second says where a graph runs, as a JSON list such as
   * [{"kind": "npu", "name": "X1"}]. The kinds are "cpu", "gpu" and "npu". */
  void (*release)(void* compiled);
  const char* (*devices)(void* compiled);
} NnconformPlugin;

/* NOLINTEND(modernize-use-using) */

/* Returns NULL if the device is not there, after printing why. */
__attribute__((visibility("default"))) const NnconformPlugin* nnconformPlugin(void);

#ifdef __cplusplus
}
#endif

#endif
