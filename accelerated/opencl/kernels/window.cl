// The geometry of a sliding window along one axis.

typedef struct {
  uint cells;  ///< Of the source.
  uint taps;
  uint stride;
  uint dilation;
  uint padding;
  // The outputs whose windows overlap the source. The others' cells may not fit in 32 bits.
  uint firstOutput;
  uint outputs;
} WindowAxis;

/// The first cell of an output's window, for a scalar or a vector. Any cell of the window that lies
/// outside the source then compares as at least `cells`.
#define firstCell(axis, output)                                                  \
  ((output) - (axis).firstOutput < (axis).outputs ? (output) * (axis).stride - (axis).padding \
                                                  : 0x80000000U)
