// The float32 instructions that are not links of a chain, each over a tile.

template <auto Function, class... Rows>
FUNCTION void mapRows(Index rows, Index columns, FloatRow result, Rows... arguments) {
  for (Index row = 0; row < rows; ++row) {
    for (Index next = 0; next < columns; next += four::kRun) {
      const Index column = std::min(next, columns - four::kRun);
      (arguments.template prefetchAhead<four::kRun>(column), ...);
      result.prefetchAhead<four::kRun>(column);
      result.write(column, Function(arguments.template read<four::Float>(column)...));
    }
    result.data += result.rowBytes;
    ((arguments.data += arguments.rowBytes), ...);
  }
}

template <auto Function, std::size_t... I>
HWY_NOINLINE FLATTENED void mapFloats(const Tile* operands, Index rows, Index columns) {
  mapRows<Function>(rows, columns, FloatRow{operands[0]}, FloatRow{operands[I]}...);
}

/// For the commonest functions, between contiguous rows of one type. Without the branches on
/// the operands' forms they are a sixth faster.
template <auto Function, class T>
FLATTENED void mapUsually(const Tile* operands, Index rows, Index columns) {
  const Tile& to = operands[0];
  const Tile& from = operands[1];
  if (sizeOf(to.type) != sizeof(T) || from.type != to.type || from.columnStride != 1) {
    return mapFloats<Function, 1>(operands, rows, columns);
  }
  for (Index row = 0; row < rows; ++row) {
    const T* in = from.row<T>(row);
    T* out = to.row<T>(row);
    for (Index next = 0; next < columns; next += four::kRun) {
      const Index column = std::min(next, columns - four::kRun);
      constexpr Index kAhead = kPrefetchBytes / sizeof(T);
      prefetch(in + column + kAhead, four::kRun);
      prefetch(out + column + kAhead, four::kRun);
      Function(four::Float::load(in + column)).store(out + column);
    }
  }
}

// clang-format off
template <auto Function> constexpr ElementKernel kUnary = {mapFloats<Function, 1>, four::kRun, true};
template <auto Function> constexpr ElementKernel kBinary = {mapFloats<Function, 1, 2>, four::kRun, true};
template <auto Function> constexpr ElementKernel kTernary = {mapFloats<Function, 1, 2, 3>, four::kRun, true};

template <auto Function, auto ForHalf> constexpr ElementKernel kTwoForms = {mapUsually<Function, float>, four::kRun, true, mapUsually<ForHalf, Float16>};

ElementKernel findFloatKernel(Op op) {
  switch (op) {
    case Op::Quantize:    return kTernary<four::quantizeOf>;
    case Op::Pow:         return kBinary<four::powOf>;
    case Op::Min:         return kBinary<four::minOf>;
    case Op::Max:         return kBinary<four::maxOf>;
    case Op::Prelu:       return kBinary<four::preluOf>;
    case Op::Elu:         return kBinary<four::eluOf>;
    case Op::Sign:        return kUnary<four::signOf>;
    case Op::RoundToHalf: return kUnary<four::roundToHalf>;
    case Op::Sqrt:        return kUnary<four::sqrtOf>;
    case Op::Floor:       return kUnary<four::floorOf>;
    case Op::Ceil:        return kUnary<four::ceilOf>;
    case Op::RoundEven:   return kUnary<four::nearest>;
    case Op::Exp:         return kTwoForms<four::expOf, four::expForHalf>;
    case Op::Log:         return kUnary<four::logOf>;
    case Op::Sin:         return kUnary<four::sinOf>;
    case Op::Cos:         return kUnary<four::cosOf>;
    case Op::Tan:         return kUnary<four::tanOf>;
    case Op::Erf:         return kUnary<four::erfOf>;
    case Op::Tanh:        return kTwoForms<four::tanhOf, four::tanhForHalf>;
    case Op::Sigmoid:     return kTwoForms<four::sigmoidOf, four::sigmoidForHalf>;
    case Op::Gelu:        return kTwoForms<four::geluOf, four::geluForHalf>;
    case Op::Softplus:    return kUnary<four::softplusOf>;
    case Op::Softsign:    return kUnary<four::softsignOf>;
    case Op::HardSwish:   return kUnary<four::hardSwishOf>;
    default:              return {};
  }
}
// clang-format on

#if !NNCONFORM_PORTABLE
/// The vectorizer does poorly at this conversion, which also ends each quantization.
template <class To>
void saturateFloats(const Tile* operands, Index rows, Index columns) {
  const hn::ScalableTag<std::int32_t> wholeTag;
  const hn::Rebind<To, decltype(wholeTag)> tag;
  for (Index row = 0; row < rows; ++row) {
    const float* in = operands[1].row<float>(row);
    To* out = operands[0].row<To>(row);
    for (Index next = 0; next < columns; next += kLanes) {
      const Index i = std::min(next, columns - kLanes);
      const Vector x = hn::LoadU(kFloatTag, in + i);
      // Highway's conversion saturates, and so does its narrowing from within 16 bits.
      const auto whole = hn::ConvertTo(wholeTag, hn::IfThenZeroElse(hn::IsNaN(x), x));
      if constexpr (sizeof(To) == 1) {
        const auto byte = hn::Min(whole, hn::Set(wholeTag, 255));
        hn::StoreU(hn::DemoteTo(tag, byte), tag, out + i);
      } else {
        hn::StoreU(whole, tag, out + i);
      }
    }
  }
}
#endif

ElementKernel findElementKernel(Op op, DataType type, DataType from) {
#if !NNCONFORM_PORTABLE
  if (op == Op::Convert && from == DataType::Float32) {
    if (type == DataType::Int8) return {saturateFloats<std::int8_t>, kLanes};
    if (type == DataType::Uint8) return {saturateFloats<std::uint8_t>, kLanes};
    if (type == DataType::Int32) return {saturateFloats<std::int32_t>, kLanes};
  }
#endif
  const ElementKernel kernel = type == DataType::Float32 ? findFloatKernel(op) : ElementKernel{};
  return kernel.run != nullptr ? kernel : findScalarKernel(op, type, from);
}
