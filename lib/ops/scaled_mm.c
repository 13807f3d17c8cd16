/* The product of two quantised matrices, each with scales for its blocks, as torch._scaled_mm. */
#include "lib/ops/builder.h"

/* The length of a block with f32 scales, and how many fp8 terms cuBLAS adds on a tensor core before
 * it moves their sum to f32. */
enum { F32_BLOCK = 128, MX_BLOCK = 32, NVFP4_BLOCK = 16, PROMOTION_INTERVAL = 128 };

/* Swizzled scales come in tiles of LANES * GROUPS lines by TILE_BLOCKS blocks. */
enum { LANES = 32, GROUPS = 4, TILE_LINES = LANES * GROUPS, TILE_BLOCKS = 4 };

enum { SCALE_A = 2, SCALE_B, BIAS, SCALE_RESULT };

static nh_dtype dtype_of(const nh_step *call, int k)
{
    return call->operands[k]->dtype;
}

static const char *name_of(nh_dtype dtype)
{
    return nh_dtypes[dtype].name;
}

static bool is_signed_fp8(nh_dtype dtype)
{
    return nh_is_fp8(dtype) && dtype != NH_E2M1 && dtype != NH_E8M0;
}

static bool is_half_or_f32(nh_dtype dtype)
{
    return nh_is_half(dtype) || dtype == NH_F32;
}

static nh_status check_factors(const nh_step *call, nh_error *err)
{
    const nh_dtype a = dtype_of(call, 0);
    const nh_dtype b = dtype_of(call, 1);
    const nh_dtype scales = dtype_of(call, SCALE_A);
    if (!(is_signed_fp8(a) && is_signed_fp8(b)) && !(a == NH_E2M1 && b == NH_E2M1))
        return nh_fail(err, NH_BAD_DTYPE,
                       "scaled_mm needs two matrices of fp8, or two of e2m1, not %s and %s",
                       name_of(a), name_of(b));
    if (scales != dtype_of(call, SCALE_B) ||
        (scales != NH_F32 && scales != NH_E8M0 && (scales != NH_E4M3 || a != NH_E2M1)))
        return nh_fail(err, NH_BAD_DTYPE,
                       "scaled_mm of %s needs two scales of f32%s, not %s and %s", name_of(a),
                       a == NH_E2M1 ? ", of e8m0 or of e4m3" : " or of e8m0", name_of(scales),
                       name_of(dtype_of(call, SCALE_B)));
    return NH_OK;
}

nh_status nh_dtype_scaled_mm(nh_step *step, nh_error *err)
{
    for (int k = 0; k < step->operand_count; k++) {
        step->converted[k] = dtype_of(step, k);
        if (nh_step_is_literal(step->operands[k]))
            return nh_fail(err, NH_BAD_VALUE, "scaled_mm takes a tensor for its %s, not a number",
                           nh_operand_parameter(step, k)->name);
    }
    if (nh_step_attribute(step, "scale_result")->is_given)
        return nh_fail(err, NH_BAD_VALUE,
                       "scaled_mm takes no scale_result, which PyTorch ignores on a CPU; ask for "
                       "out_dtype=f32, then scale and cast that");
    NH_TRY(check_factors(step, err));
    if (step->operand_count > BIAS && !is_half_or_f32(dtype_of(step, BIAS)))
        return nh_fail(err, NH_BAD_DTYPE, "scaled_mm needs a bias of f16, bf16 or f32, not %s",
                       name_of(dtype_of(step, BIAS)));
    step->dtype = step->args.has_dtype ? step->args.dtype : dtype_of(step, 0);
    if (!is_half_or_f32(step->dtype) && !is_signed_fp8(step->dtype))
        return nh_fail(err, NH_BAD_DTYPE,
                       "scaled_mm cannot give %s; its out_dtype may be f16, bf16, f32 or an fp8",
                       name_of(step->dtype));
    return NH_OK;
}

/* The scales of both factors, each a matrix that lies as its factor does. */
typedef struct {
    value a, b;
    int64_t rows, terms, columns; /* that share a scale, where a matrix has several along them */
} scaling;

static int64_t blocks_in(int64_t length, int64_t block)
{
    return (length + block - 1) / block;
}

static bool is_matrix(value x, int64_t rows, int64_t columns)
{
    return nh_shape_equal(shape_of(x), &(nh_shape){2, {rows, columns}});
}

/* The shapes are tried in PyTorch's order. Where two fit, they mean the same. */
static value read_f32_scales(nh_body *body, scaling *it, const value *x)
{
    static const struct {
        int64_t rows, columns;
    } blocks[] = {{1, F32_BLOCK}, {1, 1}, {F32_BLOCK, 1}};
    const int64_t m = size_of(x[0], 0);
    const int64_t n = size_of(x[1], 1);
    const int64_t along = blocks_in(size_of(x[0], 1), F32_BLOCK);
    *it = (scaling){x[SCALE_A], x[SCALE_B], 1, INT64_MAX, 1};
    if (count_of(it->a) == 1 && count_of(it->b) == 1) {
        it->a = nh_reshaped(body, it->a, (nh_shape){2, {1, 1}});
        it->b = nh_reshaped(body, it->b, (nh_shape){2, {1, 1}});
        return it->b;
    }
    if (is_matrix(it->a, m, 1) && is_matrix(it->b, 1, n))
        return it->b;
    REQUIRE(dtype_of(body->composite, 0) != NH_E2M1,
            "scaled_mm of e2m1 takes f32 scales only for each tensor, or as [%" PRId64
            ", 1] and [1, %" PRId64 "]; not %s and %s",
            m, n, LABEL(it->a), LABEL(it->b));
    for (int i = 0; i < NH_COUNT(blocks); i++) {
        *it = (scaling){it->a, it->b, blocks[i].rows, F32_BLOCK, blocks[i].columns};
        if (is_matrix(it->a, blocks_in(m, it->rows), along) &&
            is_matrix(it->b, along, blocks_in(n, it->columns)))
            return it->b;
    }
    REQUIRE(false,
            "scaled_mm needs f32 scales of one element each, or [%" PRId64 ", 1] and [1, %" PRId64
            "], or [%" PRId64 ", %" PRId64 "] and [%" PRId64 ", %" PRId64
            "], where one may have 128 rows or columns to a scale; not %s and %s",
            m, n, m, along, along, n, LABEL(it->a), LABEL(it->b));
    return NULL;
}

/* As [lines, blocks]. Within a tile the order is lane, group, block, and line = LANES * group +
 * lane. What pads the last tiles is not read. */
static value unswizzled(nh_body *body, value scales, const char *name, int64_t lines,
                        int64_t blocks)
{
    const nh_shape tiles = {
        5,
        {blocks_in(lines, TILE_LINES), blocks_in(blocks, TILE_BLOCKS), LANES, GROUPS, TILE_BLOCKS}};
    const nh_shape padded = {2, {tiles.dims[0] * TILE_LINES, tiles.dims[1] * TILE_BLOCKS}};
    REQUIRE(count_of(scales) == nh_shape_count(&padded),
            "scaled_mm needs %" PRId64 " elements in a swizzled %s, for %s padded to %s, not %s; "
            "for plain scales write swizzled=False",
            nh_shape_count(&padded), name, nh_shape_label(&(nh_shape){2, {lines, blocks}}).text,
            nh_shape_label(&padded).text, LABEL(scales));
    const value in_order =
        nh_permuted(body, nh_reshaped(body, scales, tiles), (nh_shape){5, {0, 3, 2, 1, 4}});
    const value matrix = nh_reshaped(body, in_order, padded);
    return nh_sliced(body, nh_sliced(body, matrix, 0, 0, lines, 1), 1, 0, blocks, 1);
}

static value read_narrow_scales(nh_body *body, scaling *it, const value *x)
{
    const int64_t block = dtype_of(body->composite, SCALE_A) == NH_E8M0 ? MX_BLOCK : NVFP4_BLOCK;
    const int64_t m = size_of(x[0], 0);
    const int64_t n = size_of(x[1], 1);
    const int64_t along = blocks_in(size_of(x[0], 1), block);
    *it = (scaling){x[SCALE_A], x[SCALE_B], 1, block, 1};
    if (FLAG(swizzled, true)) {
        it->a = unswizzled(body, it->a, "scale_a", m, along);
        it->b = unswizzled(body, it->b, "scale_b", n, along);
        return it->b = it->b ? nh_moved(body, it->b, 1, 0) : NULL;
    }
    REQUIRE(is_matrix(it->a, m, along) && is_matrix(it->b, along, n),
            "scaled_mm needs the plain scales [%" PRId64 ", %" PRId64 "] and [%" PRId64 ", %" PRId64
            "], one for each %" PRId64 " terms, not %s and %s",
            m, along, along, n, block, LABEL(it->a), LABEL(it->b));
    return it->b;
}

/* Each scale `block` times along `axis`, as far as `factor` reaches. A single one broadcasts. */
static value over_blocks(nh_body *body, value scales, int axis, int64_t block, value factor)
{
    if (block == 1 || size_of(scales, axis) == 1)
        return scales;
    const value places = nh_counting(body, size_of(factor, axis));
    return nh_taken(body, scales, axis, CALL2(FLOOR_DIVIDE, places, WHOLE(block)));
}

static value dequantised(nh_body *body, value factor, value scales, int64_t rows, int64_t columns)
{
    const value marked = HINTED(MUL(scales, NUMBER(1)), .is_scale = true);
    return MUL(factor,
               over_blocks(body, over_blocks(body, marked, 0, rows, factor), 1, columns, factor));
}

/* How many terms an fp8 tensor core may add before their sum moves to f32. A scale ends a run. */
static int64_t fp8_run(nh_body *body, const scaling *it, int64_t terms)
{
    const int64_t block = it->terms < terms ? it->terms : terms;
    if (dtype_of(body->composite, 0) == NH_E2M1)
        return 0;
    return FLAG(use_fast_accum, false) || block < PROMOTION_INTERVAL ? block : PROMOTION_INTERVAL;
}

NH_DEFINE(scaled_mm, TENSOR(input), TENSOR(mat2), TENSOR(scale_a), TENSOR(scale_b),
          MAY(OPERAND, bias), MAY(OPERAND, scale_result), MAY(DTYPE, out_dtype),
          MAY(FLAG, use_fast_accum), MAY(FLAG, swizzled))
{
    const bool has_f32_scales = dtype_of(body->composite, SCALE_A) == NH_F32;
    scaling it;
    REQUIRE(rank_of(x[0]) == 2 && rank_of(x[1]) == 2 && size_of(x[0], 1) == size_of(x[1], 0),
            "scaled_mm needs the shapes [M, K] and [K, N], not %s and %s", LABEL(x[0]),
            LABEL(x[1]));
    REQUIRE(!x[BIAS] || count_of(x[BIAS]) == size_of(x[1], 1),
            "scaled_mm needs a bias for each of %" PRId64 " columns, not %s", size_of(x[1], 1),
            LABEL(x[BIAS]));
    REQUIRE_VALUE(!has_f32_scales || !FLAG(swizzled, false), "scales of f32 are never swizzled");
    if (!(has_f32_scales ? read_f32_scales : read_narrow_scales)(body, &it, x))
        return NULL;
    const value a = dequantised(body, x[0], it.a, it.rows, it.terms);
    const value b = dequantised(body, x[1], it.b, it.terms, it.columns);
    const value product = HINTED(CALL2(MATMUL, a, b), .is_quantised = true,
                                 .fp8_run = fp8_run(body, &it, size_of(x[0], 1)));
    return x[BIAS] ? ADD(product, nh_reshaped(body, x[BIAS], (nh_shape){1, {count_of(x[BIAS])}}))
                   : product;
}
