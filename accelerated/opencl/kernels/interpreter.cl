// Any map at all, one element for each work-item. A small map would never repay a program of its
// own, so this kernel reads the expression and the views from a buffer.

/// The words of an instruction. For a load or a store, `operand` is where its view starts in the
/// code: the buffer's number, the offset, and a stride for each axis.
typedef struct {
  uint opcode;
  uint type;
  uint argumentType;
  uint arguments[3];
  uint operand[2];
} Instruction;

typedef struct {
  global const uchar* code;  ///< The instructions, then the extents, then the views.
  global uchar* buffer[MAX_TAIL_VIEWS];
  uint instructions;
  uint rank;
  uint count;
} Plan;

FUNCTION uint placeOf(const Plan* plan, global const uint* view, uint position) {
  global const uint* extents =
      (global const uint*)(plan->code + plan->instructions * sizeof(Instruction));
  uint at = view[1];
  for (uint axis = plan->rank - 1; axis > 0; --axis) {
    at += position % extents[axis] * view[2 + axis];
    position /= extents[axis];
  }
  return at + position * view[2];
}

// The host writes a case for each operation, OPERATIONS, in terms of these. A float's bits are the
// low half of its value.
#define INTEGER(n) values[instruction->arguments[n]]
#define FLOAT(n) as_float((uint)INTEGER(n))
#define IMMEDIATE upsample(instruction->operand[1], instruction->operand[0])
#define VIEW ((global const uint*)plan.code + instruction->operand[0])
#define ACCESS plan.buffer[*VIEW], type, placeOf(&plan, VIEW, position), 0, 1

KERNEL interpreter(PARAMETERS) {
  const Plan plan = {PLAN};
  const uint position = get_global_id(0);
  if (position >= plan.count) return;

  ulong values[MAX_INSTRUCTIONS];
  for (uint i = 0; i < plan.instructions; ++i) {
    global const Instruction* instruction = (global const Instruction*)plan.code + i;
    const int type = instruction->type;
    const int argumentType = instruction->argumentType;
    ulong value = 0;
    switch (instruction->opcode) { OPERATIONS }
    values[i] = value;
  }
}
