#pragma once

// A step of a program, planned for one instruction set as a number of independent tasks.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "accelerated/compiler/compile.h"
#include "accelerated/compiler/steps.h"
#include "accelerated/simd/kernels.h"
#include "accelerated/simd/memory.h"

namespace nnconform::simd {

using compiler::divideUp;
using compiler::Op;
using compiler::Step;
using compiler::View;

constexpr Index roundUp(Index a, Index unit) { return divideUp(a, unit) * unit; }

/// The elements of a light task: a few microseconds of work, which repays handing it to a thread.
inline constexpr Index kTaskElements = 16384;

struct Range {
  Index first = 0;
  Index count = 0;

  Index end() const { return first + count; }
  friend bool operator==(const Range&, const Range&) = default;
};

/// Cuts a length into nearly equal parts of about `most` or less. Each starts at a multiple of
/// `unit`, and none is shorter than that unless the whole is.
class Partition {
 public:
  Partition() = default;
  Partition(Index length, Index most, Index unit = 1)
      : length_(length),
        unit_(unit),
        units_(std::max<Index>(length / unit, 1)),
        count_(divideUp(units_, std::max<Index>(most / unit, 1))) {}

  Index count() const { return count_; }
  /// No part is longer.
  Index longest() const {
    return std::min(length_, divideUp(units_, count_) * unit_ + length_ % unit_);
  }

  Range operator[](Index part) const {
    if (count_ == 1) return {0, length_};
    const Index first = units_ * part / count_ * unit_;
    return {first, (part + 1 == count_ ? length_ : units_ * (part + 1) / count_ * unit_) - first};
  }

 private:
  Index length_ = 1;
  Index unit_ = 1;
  Index units_ = 1;
  Index count_ = 1;
};

/// The positions i in `within` at which the cell `origin + i * step` lies in [0, size).
Range inside(Index origin, Index step, Index size, Range within);

/// The memory that a task works in. The last two belong to its thread.
struct Context {
  std::byte* const* storages;
  std::byte* registers;  ///< For the tail.
  std::byte* scratch;

  /// `offset` counts from the view's own.
  Tile tile(const View& view, Index offset, Index rowStride, Index columnStride) const {
    return {storages[view.storage] + (view.offset + offset) * sizeOf(view.type), view.type,
            rowStride, columnStride};
  }
  template <class T = float>
  T* local(Index byteOffset) const {
    return reinterpret_cast<T*>(scratch + byteOffset);
  }
};

class Operation {
 public:
  virtual ~Operation() = default;

  /// The operation that computes this dispatch, for one whose method depends on its operands.
  virtual const Operation& select(const Context&) const { return *this; }
  /// The results must not depend on how the work was cut into tasks.
  virtual void run(const Context& context, Index task) const = 0;
  /// Runs once, after all the tasks.
  virtual void conclude(const Context&) const {}

  Index tasks = 1;
  Index scratchBytes = 0;

 protected:
  /// Sets aside scratch memory, and gives its offset.
  Index reserve(Index count, Index elementSize = sizeof(float)) {
    const Index offset = scratchBytes;
    scratchBytes += roundUp(count * elementSize, 128);
    return offset;
  }
};

/// What planning can see: the machine, and the values of constants.
class Planner {
 public:
  Planner(const Kernels& table, int threadCount, std::span<const compiler::Storage> storages,
          std::span<std::byte* const> addresses)
      : kernels(table),
        threads(threadCount),
        context{addresses.data(), nullptr, nullptr},
        storages_(storages),
        packedReads_(storages.size()) {}

  bool isConstant(const View& view) const { return storages_[view.storage].isConstant(); }

  /// A constant rearranged by `fill`. Steps that ask for the same view and `form` share one copy.
  std::shared_ptr<const Memory> pack(const View& view, Ints form, Index bytes,
                                     const std::function<void(std::byte*)>& fill);
  Index packedReads(std::size_t storage) const { return packedReads_[storage]; }
  void forgetPacked();

  const Kernels& kernels;
  const int threads;
  const Context context;  ///< Only constants have addresses yet.

 private:
  std::span<const compiler::Storage> storages_;
  std::map<Ints, std::shared_ptr<const Memory>> packed_;
  Ints packedReads_;
};

using Planned = std::unique_ptr<Operation>;

Planned plan(Planner& planner, const Step& step, const compiler::Map&);
Planned plan(Planner& planner, const Step& step, const compiler::Reduce& reduce);
Planned plan(Planner& planner, const Step& step, const compiler::Scan& scan);
Planned plan(Planner& planner, const Step& step, const compiler::Normalize& normalize);
Planned plan(Planner& planner, const Step& step, const compiler::Product&);
Planned plan(Planner& planner, const Step& step, const compiler::Convolution& convolution);
Planned plan(Planner& planner, const Step& step, const compiler::Pool& pool);
Planned plan(Planner& planner, const Step& step, const compiler::Resample&);
Planned plan(Planner& planner, const Step& step, const compiler::Gather& gather);
Planned plan(Planner& planner, const Step& step, const compiler::Scatter& scatter);

bool prefersChannelsLast(const Kernels& kernels, const compiler::ConvolutionSizes& sizes);

/// Sets every element of a float32 tile.
void fill(const Kernels& kernels, const Tile& tile, Index rows, Index columns, float value);

/// One element of a float tile, for the rare results that are computed again in double precision.
double readFloat(const Tile& tile, Index row, Index column);

}  // namespace nnconform::simd
