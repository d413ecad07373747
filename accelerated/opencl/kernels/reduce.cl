// Every reduction but the product of floats is one fold, which a first fold for the extreme may
// guide.

/// As the compiler's `Reduce::Kind`.
enum Kind {
  SUM,
  L1,
  SUM_SQUARE,
  PRODUCT,
  MINIMUM,
  MAXIMUM,
  ARG_MIN,
  ARG_MAX,
  MEAN,
  L2,
  LOG_SUM,
  LOG_SUM_EXP,
};

typedef struct {
  Tail tail;
  Lines lines;
  int kind;
  uint divisor;  ///< The bits of the float by which a mean divides.
} Plan;

FUNCTION bool isSearch(int kind) { return kind == ARG_MIN || kind == ARG_MAX; }
/// Whether the terms are scaled so that their sum stays in range.
FUNCTION bool isScaled(int kind) { return kind == MEAN || kind == L2 || kind == LOG_SUM; }

FUNCTION int combinationFor(int kind) {
  if (isSearch(kind)) return LEAST_INDEX;
  return kind == PRODUCT ? MULTIPLY : kind == MINIMUM ? LEAST : kind == MAXIMUM ? GREATEST : ADD;
}

FUNCTION int termFor(int kind) {
  if (isSearch(kind)) return INDEX_OF_CENTRE;
  if (isScaled(kind)) return kind == L2 ? SQUARED_DEVIATION : SCALED;
  if (kind == LOG_SUM_EXP) return EXPONENTIAL;
  return kind == L1 ? MAGNITUDE : kind == SUM_SQUARE ? SQUARE : ITSELF;
}

#if FLOAT_SOURCE

FUNCTION Guide guideFor(int kind, Float extreme) {
  Guide guide = {toFloat(0.0f), scaleFor(extreme)};
  // Scaling a sum down would lose small terms that large ones leave when they cancel.
  if (kind != L2) guide.scale = choose(extreme < 0x1p96f, 1.0f, 0x1p-32f);
  if (isSearch(kind)) guide.centre = extreme;
  if (kind == LOG_SUM_EXP) guide.centre = choose(isFinite(extreme), extreme, 0.0f);
  return guide;
}

FUNCTION Results conclude(int kind, Float total, Guide guide, float divisor) {
#if FLOAT_RESULT
  if (kind == MEAN) return quotient(total, divisor) * quotient(1.0f, guide.scale);
  if (kind == L2) return quotient(squareRoot(total), guide.scale);
  if (kind == LOG_SUM) {
    const Float whole = quotient(total, guide.scale);
    const Mask fits = isFinite(whole);
    return logOf(choose(fits, whole, total)) + choose(fits, 0.0f, 32.0f * M_LN2_F);
  }
  return kind == LOG_SUM_EXP ? guide.centre + logOf(total) : total;
#else
  return CONVERT(ulong, bitsOf(total));
#endif
}

#else

FUNCTION Guide guideFor(int kind, Integer extreme) {
  const Guide guide = {extreme, (Integer)1};
  return guide;
}

FUNCTION Integer conclude(int kind, Integer total, Guide guide, float divisor) { return total; }

#endif

KERNEL reduce(PARAMETERS) {
  local Elements shared[GROUP];
  const Plan plan = {PLAN};
  const Lines* lines = &plan.lines;
  const int kind = plan.kind;
  Line line = findLine(lines);

  // A branch around barriers is fragile, so a generic kernel that needs no guide folds no elements.
  const bool needsGuide = isSearch(kind) || isScaled(kind) || kind == LOG_SUM_EXP;
  Guide guide = {(Elements)0, (Elements)1};
  if (needsGuide || !SPECIALIZED) {
    Line survey = line;
    if (!needsGuide) survey.length = 0;
    const int extreme = kind == ARG_MIN ? LEAST : kind == ARG_MAX ? GREATEST : GREATEST_NUMBER;
    guide = guideFor(
        kind, fold(lines, &survey, extreme, isScaled(kind) ? MAGNITUDE : ITSELF, guide, 0, shared));
  }
  const Elements total = fold(lines, &line, combinationFor(kind), termFor(kind), guide, 0, shared);
  finishLine(&plan.tail, lines, &line, conclude(kind, total, guide, as_float(plan.divisor)));
}
