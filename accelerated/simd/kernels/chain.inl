// Runs of light float32 instructions, each of which takes the result of the one before. The value
// stays in eight vector registers from the first load to the last store, so a chain costs one pass
// over memory, and one dispatch for each link and eight vectors.

/// A row of a flexible operand.
struct FloatRow {
  enum Form : std::uint8_t { kFloats, kHalves, kOneFloat };

  FloatRow() = default;
  FUNCTION explicit FloatRow(const Tile& tile)
      : data(tile.data),
        form(tile.type == DataType::Float16 ? kHalves
             : tile.columnStride == 0       ? kOneFloat
                                            : kFloats),
        rowBytes(tile.rowStride * sizeOf(tile.type)) {}

  template <class Group, Form Known>
  FUNCTION Group readAs(Index column) const {
    if (Known == kHalves) return Group::load(reinterpret_cast<const Float16*>(data) + column);
    const auto* floats = reinterpret_cast<const float*>(data);
    return Known == kFloats ? Group::load(floats + column) : Group(*floats);
  }

  /// The branches go the same way for a whole tile, and cost less than a pass to widen would.
  template <class Group>
  FUNCTION Group read(Index column) const {
    if (HWY_LIKELY(form == kFloats)) return readAs<Group, kFloats>(column);
    return form == kHalves ? readAs<Group, kHalves>(column) : readAs<Group, kOneFloat>(column);
  }

  template <class Group>
  FUNCTION void write(Index column, const Group& value) const {
    if (HWY_LIKELY(form == kFloats)) return value.store(reinterpret_cast<float*>(data) + column);
    value.store(reinterpret_cast<Float16*>(data) + column);
  }

  /// A heavy function fills the processor's window, which then cannot reach the next loads in time.
  template <Index Count>
  FUNCTION void prefetchAhead(Index column) const {
    prefetch(data + column * (form == kHalves ? 2 : 4) + kPrefetchBytes, Count * 4);
  }

  std::byte* data;
  Form form;
  Index rowBytes;
};

template <Link Kind, class Group>
FUNCTION Group linked(Group x, Group y) {
  if (Kind == Link::Add) return x + y;
  if (Kind == Link::Sub) return x - y;
  if (Kind == Link::SubFrom) return y - x;
  if (Kind == Link::Mul) return x * y;
  if (Kind == Link::Div) return quotient(x, y);
  if (Kind == Link::RaiseTo) return raisedTo(x, y);
  return Kind == Link::LowerTo ? atMost(x, y) : y;
}

constexpr int caseOf(Link link, FloatRow::Form form) { return 3 * static_cast<int>(link) + form; }

struct PlacedLink {
  int code;
  FloatRow operand;
  DataType type;  ///< Widened.
};

#define NNCONFORM_LINK_AS(link, form)                                              \
  case caseOf(link, form):                                                         \
    value = linked<link>(value, at->operand.template readAs<Group, form>(column)); \
    break;
#define NNCONFORM_LINK(link)                 \
  NNCONFORM_LINK_AS(link, FloatRow::kFloats) \
  NNCONFORM_LINK_AS(link, FloatRow::kHalves) \
  NNCONFORM_LINK_AS(link, FloatRow::kOneFloat)

template <class Group>
FUNCTION Group loadFirst(const PlacedLink& link, Index column) {
  const std::byte* bytes = link.operand.data + column;
  if (link.type == DataType::Int8) return Group::load(reinterpret_cast<const std::int8_t*>(bytes));
  if (link.type == DataType::Uint8) {
    return Group::load(reinterpret_cast<const std::uint8_t*>(bytes));
  }
  return link.operand.read<Group>(column);
}

/// `links` starts with a load and ends with a store.
template <class Group>
FUNCTION void runLinks(const PlacedLink* links, Index column) {
  auto value = loadFirst<Group>(*links, column);
  for (const PlacedLink* at = links + 1;; ++at) {
    switch (at->code) {
      NNCONFORM_LINK(Link::Add)
      NNCONFORM_LINK(Link::Sub)
      NNCONFORM_LINK(Link::SubFrom)
      NNCONFORM_LINK(Link::Mul)
      NNCONFORM_LINK(Link::Div)
      NNCONFORM_LINK(Link::RaiseTo)
      NNCONFORM_LINK(Link::LowerTo)
      case caseOf(Link::Abs, FloatRow::kFloats):
        value = magnitude(value);
        break;
      case caseOf(Link::Neg, FloatRow::kFloats):
        value = -value;
        break;
      case caseOf(Link::Store, FloatRow::kFloats):
        return value.store(reinterpret_cast<float*>(at->operand.data) + column);
      case caseOf(Link::Store, FloatRow::kHalves):
        return value.store(reinterpret_cast<Float16*>(at->operand.data) + column);
      default:
        __builtin_unreachable();
    }
  }
}

FLATTENED void chain(std::span<const Link> links, const Tile* operands, Index rows, Index columns) {
  std::array<PlacedLink, kMaxLinks> placed;
  const std::span used(placed.data(), links.size());
  for (std::size_t i = 0; i < links.size(); ++i) {
    placed[i].operand = FloatRow(operands[i]);
    placed[i].type = compiler::widened(operands[i].type);
    placed[i].code = caseOf(links[i], placed[i].operand.form);
  }
  // A longer chain over a long row cannot reach the next loads in time either.
  std::array<const FloatRow*, kMaxLinks> streams;
  std::size_t streamCount = 0;
  for (std::size_t i = 0; columns * 4 > kPrefetchBytes && links.size() > 3 && i < links.size();
       ++i) {
    const auto isSame = [&](const FloatRow* stream) { return stream->data == operands[i].data; };
    const bool isStream = links[i] != Link::Abs && links[i] != Link::Neg &&
                          placed[i].operand.form == FloatRow::kFloats &&
                          placed[i].type == DataType::Float32;
    if (isStream && std::none_of(streams.begin(), streams.begin() + streamCount, isSame)) {
      streams[streamCount++] = &placed[i].operand;
    }
  }
  for (Index row = 0; row < rows; ++row) {
    Index column = 0;
    // A long remainder is quicker to take as one more run of eight, moved back to end with the row.
    for (; columns >= eight::kRun && column + kWidth < columns; column += eight::kRun) {
      for (const FloatRow* stream : std::span(streams.data(), streamCount)) {
        stream->prefetchAhead<eight::kRun>(column);
      }
      runLinks<eight::Float>(placed.data(), std::min(column, columns - eight::kRun));
    }
    for (; column < columns; column += kWidth) {
      runLinks<two::Float>(placed.data(), std::min(column, columns - kWidth));
    }
    for (PlacedLink& link : used) link.operand.data += link.operand.rowBytes;
  }
}
