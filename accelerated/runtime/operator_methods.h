#pragma once

#include <string_view>
#include <vector>

#include "opset/builder.h"
#include "opset/operators/activation.h"
#include "opset/operators/convolution.h"
#include "opset/operators/elementwise.h"
#include "opset/operators/indexing.h"
#include "opset/operators/matrix.h"
#include "opset/operators/movement.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"

namespace nnconform::ml {

using Operands = std::vector<Operand>;

/// A method for each operator, under the specification's name. The options struct holds every
/// argument that is not an operand, and the optional operands come after it.
class OperatorMethods {
 public:
  virtual ~OperatorMethods() = default;

  /// Adds any operator. This is also the way to give one a label.
  virtual Operands call(Call call) = 0;

  // Element-wise operators.
  Operand abs(Operand input) { return one(__func__, {input}); }
  Operand ceil(Operand input) { return one(__func__, {input}); }
  Operand cos(Operand input) { return one(__func__, {input}); }
  Operand erf(Operand input) { return one(__func__, {input}); }
  Operand exp(Operand input) { return one(__func__, {input}); }
  Operand floor(Operand input) { return one(__func__, {input}); }
  Operand identity(Operand input) { return one(__func__, {input}); }
  Operand log(Operand input) { return one(__func__, {input}); }
  Operand neg(Operand input) { return one(__func__, {input}); }
  Operand reciprocal(Operand input) { return one(__func__, {input}); }
  Operand roundEven(Operand input) { return one(__func__, {input}); }
  Operand sign(Operand input) { return one(__func__, {input}); }
  Operand sin(Operand input) { return one(__func__, {input}); }
  Operand sqrt(Operand input) { return one(__func__, {input}); }
  Operand tan(Operand input) { return one(__func__, {input}); }
  Operand isInfinite(Operand a) { return one(__func__, {a}); }
  Operand isNaN(Operand a) { return one(__func__, {a}); }
  Operand logicalNot(Operand a) { return one(__func__, {a}); }
  Operand add(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand div(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand max(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand min(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand mul(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand pow(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand sub(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand equal(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand greater(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand greaterOrEqual(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand lesser(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand lesserOrEqual(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand notEqual(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand logicalAnd(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand logicalOr(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand logicalXor(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand where(Operand condition, Operand trueValue, Operand falseValue) {
    return one(__func__, {condition, trueValue, falseValue});
  }
  Operand cast(Operand input, DataType dataType) {
    return one(__func__, {input}, CastOptions{dataType});
  }
  Operand dequantizeLinear(Operand input, Operand scale, Operand zeroPoint) {
    return one(__func__, {input, scale, zeroPoint});
  }
  Operand quantizeLinear(Operand input, Operand scale, Operand zeroPoint) {
    return one(__func__, {input, scale, zeroPoint});
  }

  // Activations.
  Operand gelu(Operand input) { return one(__func__, {input}); }
  Operand hardSwish(Operand input) { return one(__func__, {input}); }
  Operand relu(Operand input) { return one(__func__, {input}); }
  Operand sigmoid(Operand input) { return one(__func__, {input}); }
  Operand softplus(Operand input) { return one(__func__, {input}); }
  Operand softsign(Operand input) { return one(__func__, {input}); }
  Operand tanh(Operand input) { return one(__func__, {input}); }
  Operand clamp(Operand input, const ClampOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand elu(Operand input, const EluOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand hardSigmoid(Operand input, const HardSigmoidOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand leakyRelu(Operand input, const LeakyReluOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand linear(Operand input, const LinearOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand prelu(Operand input, Operand slope) { return one(__func__, {input, slope}); }
  Operand softmax(Operand input, std::int64_t axis) {
    return one(__func__, {input}, SoftmaxOptions{axis});
  }

  // Reductions.
  Operand reduceL1(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceL2(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceLogSum(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceLogSumExp(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceMax(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceMean(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceMin(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceProduct(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceSum(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand reduceSumSquare(Operand input, const ReduceOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand argMax(Operand input, const ArgMinMaxOptions& options) {
    return one(__func__, {input}, options);
  }
  Operand argMin(Operand input, const ArgMinMaxOptions& options) {
    return one(__func__, {input}, options);
  }
  Operand cumulativeSum(Operand input, const CumulativeSumOptions& options) {
    return one(__func__, {input}, options);
  }

  // Movement and indexing.
  Operand concat(const Operands& inputs, std::int64_t axis) {
    return one(__func__, inputs, ConcatOptions{axis});
  }
  Operand expand(Operand input, const Shape& newShape) {
    return one(__func__, {input}, NewShapeOptions{newShape});
  }
  Operand reshape(Operand input, const Shape& newShape) {
    return one(__func__, {input}, NewShapeOptions{newShape});
  }
  Operand tile(Operand input, const Ints& repetitions) {
    return one(__func__, {input}, TileOptions{repetitions});
  }
  Operand pad(Operand input, const PadOptions& options) { return one(__func__, {input}, options); }
  Operand slice(Operand input, const SliceOptions& options) {
    return one(__func__, {input}, options);
  }
  Operands split(Operand input, const SplitOptions& options) {
    return all(__func__, {input}, options);
  }
  Operand reverse(Operand input, const ReverseOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand transpose(Operand input, const TransposeOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand triangular(Operand input, const TriangularOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand gather(Operand input, Operand indices, const IndexAxisOptions& options = {}) {
    return one(__func__, {input, indices}, options);
  }
  Operand gatherElements(Operand input, Operand indices, const IndexAxisOptions& options = {}) {
    return one(__func__, {input, indices}, options);
  }
  Operand gatherND(Operand input, Operand indices) { return one(__func__, {input, indices}); }
  Operand scatterElements(Operand input, Operand indices, Operand updates,
                          const IndexAxisOptions& options = {}) {
    return one(__func__, {input, indices, updates}, options);
  }
  Operand scatterND(Operand input, Operand indices, Operand updates) {
    return one(__func__, {input, indices, updates});
  }

  // Layers.
  Operand matmul(Operand a, Operand b) { return one(__func__, {a, b}); }
  Operand gemm(Operand a, Operand b, const GemmOptions& options = {}, Operand c = {}) {
    return one(__func__, {a, b, c}, options);
  }
  Operand conv2d(Operand input, Operand filter, const Conv2dOptions& options = {},
                 Operand bias = {}) {
    return one(__func__, {input, filter, bias}, options);
  }
  Operand convTranspose2d(Operand input, Operand filter, const ConvTranspose2dOptions& options = {},
                          Operand bias = {}) {
    return one(__func__, {input, filter, bias}, options);
  }
  Operand averagePool2d(Operand input, const Pool2dOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand l2Pool2d(Operand input, const Pool2dOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand maxPool2d(Operand input, const Pool2dOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand resample2d(Operand input, const Resample2dOptions& options = {}) {
    return one(__func__, {input}, options);
  }
  Operand batchNormalization(Operand input, Operand mean, Operand variance,
                             const BatchNormalizationOptions& options = {}, Operand scale = {},
                             Operand bias = {}) {
    return one(__func__, {input, mean, variance, scale, bias}, options);
  }
  Operand instanceNormalization(Operand input, const InstanceNormalizationOptions& options = {},
                                Operand scale = {}, Operand bias = {}) {
    return one(__func__, {input, scale, bias}, options);
  }
  Operand layerNormalization(Operand input, const LayerNormalizationOptions& options = {},
                             Operand scale = {}, Operand bias = {}) {
    return one(__func__, {input, scale, bias}, options);
  }
  Operands gru(Operand input, Operand weight, Operand recurrentWeight, const GruOptions& options,
               Operand bias = {}, Operand recurrentBias = {}, Operand initialHiddenState = {}) {
    return all(__func__, {input, weight, recurrentWeight, bias, recurrentBias, initialHiddenState},
               options);
  }
  Operand gruCell(Operand input, Operand weight, Operand recurrentWeight, Operand hiddenState,
                  const GruCellOptions& options, Operand bias = {}, Operand recurrentBias = {}) {
    return one(__func__, {input, weight, recurrentWeight, hiddenState, bias, recurrentBias},
               options);
  }
  Operands lstm(Operand input, Operand weight, Operand recurrentWeight, const LstmOptions& options,
                Operand bias = {}, Operand recurrentBias = {}, Operand peepholeWeight = {},
                Operand initialHiddenState = {}, Operand initialCellState = {}) {
    return all(__func__,
               {input, weight, recurrentWeight, bias, recurrentBias, peepholeWeight,
                initialHiddenState, initialCellState},
               options);
  }
  Operands lstmCell(Operand input, Operand weight, Operand recurrentWeight, Operand hiddenState,
                    Operand cellState, const LstmCellOptions& options, Operand bias = {},
                    Operand recurrentBias = {}, Operand peepholeWeight = {}) {
    return all(__func__,
               {input, weight, recurrentWeight, hiddenState, cellState, bias, recurrentBias,
                peepholeWeight},
               options);
  }

 private:
  Operands all(std::string_view op, Operands inputs, Options options = {}) {
    return call({&findOperator(op), std::move(inputs), std::move(options)});
  }
  Operand one(std::string_view op, Operands inputs, Options options = {}) {
    return all(op, std::move(inputs), std::move(options)).front();
  }
};

}  // namespace nnconform::ml
