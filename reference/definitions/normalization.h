#pragma once

#include "opset/operators/normalization.h"
#include "reference/definitions/reduction.h"

namespace nnconform::reference {

/// Shifted by the peak so that nothing overflows. An infinite peak gives NaN.
template <class T>
auto softmax(const Row<T>& x) {
  const T peak = maximum(x);
  auto powers = reusable(Terms{x.size(), [=](std::int64_t i) { return exp(x[i] - peak); }});
  const T total = sum(powers);
  return Terms{x.size(),
               [total, kept = std::move(powers)](std::int64_t i) { return kept[i] / total; }};
}

/// The one formula of the three normalizations. `spread` is sqrt(variance + epsilon).
template <class T>
T normalize(const T& x, const T& centre, const T& spread, const T& scale, const T& bias) {
  return (x - centre) / spread * scale + bias;
}

/// Gives a result from x, the mean, the spread, the scale and the bias.
template <class T>
using Normalizer = T (*)(const T&, const T&, const T&, const T&, const T&);

/// Normalizes a row by its own mean and population variance.
template <class T, Normalizer<T> Normalize>
auto standardize(const Row<T>& x, const T& epsilon, const Row<T>& scale, const Row<T>& bias) {
  const T centre = mean(x);
  const T variance = mean(each(x, [&](const T& item) { return square(item - centre); }));
  const T spread = sqrt(variance + epsilon);
  return Terms{x.size(),
               [=](std::int64_t i) { return Normalize(x[i], centre, spread, scale[i], bias[i]); }};
}

template <class T, Normalizer<T> Normalize = normalize<T>>
void batchNormalization(Pass<T>& pass) {
  const auto& options = pass.template options<BatchNormalizationOptions>();
  const WholeInput means(pass, 1);
  const WholeInput variances(pass, 2);
  const WholeInput scales(pass, 3, kNoScale);
  const WholeInput biases(pass, 4, kNoBias);
  const T epsilon = pass.option(options.epsilon);
  const std::vector<T> spreads =
      collect(each(variances.row(pass.outputShape()[options.axis]),
                   [&](const T& variance) { return sqrt(variance + epsilon); }));

  const Readings readings = pointwiseReadings(pass);
  const Walk& channelOf = readings[1].walk;
  const Readings input = {readings.front()};
  forEachBlock<T>(pass, input, [&](Run block, const T::Stored* x, T* results) {
    channelOf.forEachRun(0, block.offset, block.count, [&](std::int64_t done, Run channel) {
      for (std::int64_t i = done; i < done + channel.count; ++i) {
        const std::int64_t c = channel[i - done];
        if (!Vectorizes<T> && !pass.wants(block[i])) continue;
        results[i] = Normalize(T(x[i]), means[c], spreads[c], scales[c], biases[c]);
      }
    });
  });
}

template <class T, Normalizer<T> Normalize = normalize<T>>
void instanceNormalization(Pass<T>& pass) {
  const auto& options = pass.template options<InstanceNormalizationOptions>();
  const std::int64_t channels = pass.outputShape()[options.channelAxis()];
  const WholeInput scales(pass, 1, kNoScale);
  const WholeInput biases(pass, 2, kNoBias);
  const T epsilon = pass.option(options.epsilon);
  mapRows<T>(pass, options.spatialAxes(), [&](std::int64_t plane, const Row<T>& x) {
    const std::int64_t c = plane % channels;
    return standardize<T, Normalize>(x, epsilon, scales.repeated(c, x.size()),
                                     biases.repeated(c, x.size()));
  });
}

template <class T, Normalizer<T> Normalize = normalize<T>>
void layerNormalization(Pass<T>& pass) {
  const auto& options = pass.template options<LayerNormalizationOptions>();
  const Ints axes = options.axesFor(std::ssize(pass.outputShape()));
  const WholeInput scales(pass, 1, kNoScale);
  const WholeInput biases(pass, 2, kNoBias);
  const T epsilon = pass.option(options.epsilon);
  mapRows<T>(pass, axes, [&](std::int64_t /*number*/, const Row<T>& x) {
    return standardize<T, Normalize>(x, epsilon, scales.row(x.size()), biases.row(x.size()));
  });
}

template <class T>
void defineNormalizations(Definitions<T>& all) {
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["batchNormalization"] = batchNormalization<T>;
    all["instanceNormalization"] = instanceNormalization<T>;
    all["layerNormalization"] = layerNormalization<T>;
    all["softmax"] = [](Pass<T>& pass) {
      mapRows<T>(pass, {pass.template options<SoftmaxOptions>().axis},
                 [](std::int64_t /*number*/, const Row<T>& x) { return softmax(x); });
    };
  }
}

}  // namespace nnconform::reference
