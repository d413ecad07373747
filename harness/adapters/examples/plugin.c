/* A plugin that runs graphs of relu and leakyRelu on float32. Start yours from it:
 *
 *   cc -shared -fPIC -I harness/adapters/plugin harness/adapters/examples/plugin.c -o example.so
 *   nnconform run --backend plugin:example.so --claim harness/adapters/examples/claim.json
 */

#include <stdlib.h>
#include <string.h>

#include "nnconform_plugin.h"

#define FLOATS "{\"input\": {\"dataTypes\": [\"float32\"]}}"

static const char kDescription[] =
    "{\"name\": \"example-plugin\", \"version\": \"1.0\","
    " \"devices\": [{\"kind\": \"cpu\", \"name\": \"plain C\"}],"
    " \"limits\": {\"relu\": " FLOATS ", \"leakyRelu\": " FLOATS "}}";

static const NnconformOption* findOption(const NnconformOperator* op, const char* name) {
  for (size_t i = 0; i < op->optionCount; ++i) {
    if (strcmp(op->options[i].name, name) == 0) return &op->options[i];
  }
  return NULL;
}

static void runOperator(const NnconformOperator* op, const float* x, float* y, size_t count) {
  if (strcmp(op->name, "relu") == 0) {
    for (size_t i = 0; i < count; ++i) y[i] = x[i] <= 0 ? 0 : x[i];
  } else {
    const float alpha = (float)findOption(op, "alpha")->numbers[0];
    for (size_t i = 0; i < count; ++i) y[i] = x[i] < 0 ? alpha * x[i] : x[i];
  }
}

/* A real backend would translate the graph here. This one interprets it at each dispatch. */
static const char* compile(const NnconformGraph* graph, void** compiled) {
  *compiled = (void*)graph;
  return NULL;
}

static const char* dispatch(void* compiled, const void* const* inputs, void* const* outputs) {
  const NnconformGraph* graph = compiled;
  const NnconformOperand* operands = graph->operands;
  float** values = (float**)calloc(graph->operandCount, sizeof *values);
  if (values == NULL) return "out of memory";
  const char* error = NULL;
  for (size_t i = 0; i < graph->operandCount; ++i) {
    values[i] = malloc(operands[i].byteLength);
    if (values[i] == NULL) {
      error = "out of memory";
    } else if (operands[i].constant != NULL) {
      memcpy(values[i], operands[i].constant, operands[i].byteLength);
    }
  }
  if (error == NULL) {
    for (size_t i = 0; i < graph->inputCount; ++i) {
      memcpy(values[graph->inputs[i]], inputs[i], operands[graph->inputs[i]].byteLength);
    }
    for (size_t i = 0; i < graph->operatorCount; ++i) {
      const NnconformOperator* op = &graph->operators[i];
      runOperator(op, values[op->inputs[0]], values[op->outputs[0]],
                  operands[op->outputs[0]].elementCount);
    }
    for (size_t i = 0; i < graph->outputCount; ++i) {
      memcpy(outputs[i], values[graph->outputs[i]], operands[graph->outputs[i]].byteLength);
    }
  }
  for (size_t i = 0; i < graph->operandCount; ++i) free(values[i]);
  free((void*)values);
  return error;
}

const NnconformPlugin* nnconformPlugin(void) {
  static const NnconformPlugin kPlugin = {
      .version = NNCONFORM_PLUGIN_VERSION,
      .description = kDescription,
      .compile = compile,
      .dispatch = dispatch,
  };
  return &kPlugin;
}
