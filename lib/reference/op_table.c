/* The op table, whose rows join the rules of lib/program to the kernels here. */
#include "lib/program/composite.h"
#include "lib/program/rules.h"
#include "lib/reference/kernels.h"

/* clang-format off */
#define OPERAND(name) {name, NH_TAKES_OPERAND, false, NULL}
#define SCALE(name) {name, NH_TAKES_SCALE, true, NULL}
#define NUMBER(name) {name, NH_TAKES_NUMBER, true, NULL}
#define DIMS {"dim", NH_TAKES_DIMS, true, NULL}
#define KEEPDIM {"keepdim", NH_TAKES_KEEPDIM, true, NULL}
#define DTYPE(name) {name, NH_TAKES_DTYPE, true, NULL}

static const nh_parameter unary[]     = {OPERAND("input"), {0}};
static const nh_parameter binary[]    = {OPERAND("input"), OPERAND("other"), {0}};
static const nh_parameter scaled[]    = {OPERAND("input"), OPERAND("other"), SCALE("alpha"), {0}};
static const nh_parameter derived[]   = {OPERAND("input"), SCALE("n"), {0}};
static const nh_parameter floored[]   = {OPERAND("input"), OPERAND("min"), {0}};
static const nh_parameter capped[]    = {OPERAND("input"), OPERAND("max"), {0}};
static const nh_parameter clamped[]   = {OPERAND("input"), OPERAND("min"), OPERAND("max"), {0}};
static const nh_parameter choosing[]  = {OPERAND("condition"), OPERAND("input"), OPERAND("other"), {0}};
static const nh_parameter reshaping[] = {OPERAND("input"), {"shape", NH_TAKES_SHAPE, false, NULL}, {0}};
static const nh_parameter striding[]  = {OPERAND("input"), {"shape", NH_TAKES_SHAPE, false, NULL}, {"stride", NH_TAKES_INTEGERS, false, NULL}, {"storage_offset", NH_TAKES_INTEGER, true, NULL}, {0}};
static const nh_parameter casting[]   = {OPERAND("input"), {"dtype", NH_TAKES_DTYPE, false, NULL}, {"saturate", NH_TAKES_SATURATE, true, NULL}, {0}};
static const nh_parameter unknown[]   = {OPERAND("input"), {"other", NH_TAKES_OPERAND, true, NULL}, {"result", NH_TAKES_NUMBER, false, NULL}, DTYPE("dtype"), {0}};
static const nh_parameter pinning[]   = {OPERAND("input"), {"result", NH_TAKES_NUMBER, false, NULL}, {0}};
static const nh_parameter joining[]   = {{"tensors", NH_TAKES_TENSORS, false, NULL}, {"dim", NH_TAKES_DIM, true, NULL}, {0}};
static const nh_parameter padding[]   = {OPERAND("input"), {"pad", NH_TAKES_INTEGERS, false, NULL}, {"value", NH_TAKES_FILL, true, NULL}, {0}};
static const nh_parameter indexing[]  = {OPERAND("input"), {"dim", NH_TAKES_DIM, false, NULL}, {"index", NH_TAKES_INDICES, false, NULL}, {0}};
static const nh_parameter reinterpreting[] = {OPERAND("input"), {"dtype", NH_TAKES_DTYPE, false, NULL}, {0}};
static const nh_parameter reducing[]  = {OPERAND("input"), DIMS, KEEPDIM, {0}};
static const nh_parameter totalling[] = {OPERAND("input"), DIMS, KEEPDIM, DTYPE("dtype"), {0}};
static const nh_parameter norming[]   = {OPERAND("input"), {"p", NH_TAKES_ORDER_2, true, NULL}, DIMS, KEEPDIM, {0}};
static const nh_parameter locating[]  = {OPERAND("input"), {"dim", NH_TAKES_DIM, true, NULL}, KEEPDIM, {0}};
static const nh_parameter scanning[]  = {OPERAND("input"), {"dim", NH_TAKES_DIM, false, NULL}, DTYPE("dtype"), {0}};
static const nh_parameter product[]   = {OPERAND("input"), OPERAND("other"), DTYPE("out"), {0}};
static const nh_parameter general[]   = {OPERAND("a"), OPERAND("b"), OPERAND("c"), SCALE("alpha"), SCALE("beta"), {0}};
static const nh_parameter multiplying[] = {OPERAND("input"), {"dim", NH_TAKES_DIM, true, NULL}, KEEPDIM, DTYPE("dtype"), {0}};
static const nh_parameter solving[]   = {OPERAND("a"), OPERAND("b"), {"upper", NH_TAKES_UPPER, false, NULL}, {0}};
static const nh_parameter varying[]   = {OPERAND("input"), DIMS, NUMBER("correction"), KEEPDIM, {0}};
static const nh_parameter along[]     = {OPERAND("input"), {"dim", NH_TAKES_DIM, false, NULL}, {0}};
static const nh_parameter normed[]    = {OPERAND("input"), {"normalized_shape", NH_TAKES_SIZES, true, NULL}, NUMBER("eps"), {0}};
static const nh_parameter attending[] = {OPERAND("q"), OPERAND("k"), OPERAND("v"), {"mask", NH_TAKES_OPERAND, true, NULL}, NUMBER("scale"), {0}};
/* clang-format on */

const nh_op_info nh_ops[NH_OP_COUNT] = {
#define NH_OP(id, ...) [NH_OP_##id] = {__VA_ARGS__},
#include "lib/program/ops.def"
};
