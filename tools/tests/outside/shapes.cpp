#include <iostream>

#include "opset/builder.h"

int main() {
  using namespace nnconform;
  GraphBuilder builder;
  const Operand a = builder.input("a", {DataType::Float16, {5, 2, 3}});
  const Operand b = builder.input("b", {DataType::Float16, {3, 4}});
  std::cout << toString(apply("matmul", {a, b}).descriptor()) << '\n';
}
