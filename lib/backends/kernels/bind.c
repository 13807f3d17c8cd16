#include "lib/backends/kernels/bind.h"

#include <assert.h>
#include <math.h>

#include "lib/program/complex.h"
#include "lib/program/gather.h"
#include "lib/program/rules.h"

enum {
    TERMS_PER_LANE = 4, /* a team grows until its lanes have no more than this each */
    LONE_THREADS = 128, /* in a block whose threads each work alone */
    MOST_BLOCKS = 4096, /* enough to fill any GPU; each team then does several tasks */
};

/* An elementwise op that lacks a kernel names an undeclared constant here. */
enum {
#define NH_FLOAT_MAP(id, ...) KERNEL_IN_MAPS_DEF_FOR_##id,
#define NH_KERNEL_MAP NH_FLOAT_MAP
#include "lib/backends/kernels/maps.def"
};
#define NH_OP(...)
#define NH_MAP_OP(id, ...) static_assert(KERNEL_IN_MAPS_DEF_FOR_##id >= 0, "");
#include "lib/program/ops.def"

static const nh_method methods[NH_OP_COUNT] = {
#define NH_FLOAT_MAP(id, ...) [NH_OP_##id] = {.task = NH_TASK_MAP},
#define NH_KERNEL_MAP NH_FLOAT_MAP
#include "lib/backends/kernels/maps.def"
#define NH_ROW_KERNEL(id, ...) [NH_OP_##id] = {.task = NH_TASK_ROW},
#include "lib/backends/kernels/rows.def"
    [NH_OP_BITCAST] = {.task = NH_TASK_GATHER},
    [NH_OP_SUM] = {.task = NH_TASK_TOTAL},
    [NH_OP_PROD] = {.task = NH_TASK_TOTAL, .join = NH_JOIN_PRODUCT},
    [NH_OP_MATMUL] = {.task = NH_TASK_TOTAL},
    [NH_OP_GEMM] = {.task = NH_TASK_TOTAL},
    [NH_OP_CUMSUM] = {.task = NH_TASK_SCAN},
    [NH_OP_RUNNING_PRODUCT] = {.task = NH_TASK_SCAN, .join = NH_JOIN_PRODUCT},
    [NH_OP_SEGMENT_SUM] = {.task = NH_TASK_TOTAL},
    [NH_OP_SEGMENT_PRODUCT] = {.task = NH_TASK_TOTAL, .join = NH_JOIN_PRODUCT},
    [NH_OP_SEGMENT_MAX] = {.task = NH_TASK_PICK, .best = NH_BEST_LARGEST},
    [NH_OP_SEGMENT_MIN] = {.task = NH_TASK_PICK, .best = NH_BEST_SMALLEST},
    [NH_OP_ORDER] = {.task = NH_TASK_ORDER, .best = NH_BEST_LARGEST},
    [NH_OP_ARGMIN] = {.task = NH_TASK_PICK, .best = NH_BEST_SMALLEST, .gives_position = true},
    [NH_OP_AMAX] = {.task = NH_TASK_PICK, .best = NH_BEST_LARGEST},
    [NH_OP_AMIN] = {.task = NH_TASK_PICK, .best = NH_BEST_SMALLEST},
    [NH_OP_ARGMAX] = {.task = NH_TASK_PICK, .best = NH_BEST_LARGEST, .gives_position = true},
    [NH_OP_IAMAX] = {.task = NH_TASK_PICK, .best = NH_BEST_FARTHEST, .gives_position = true},
    [NH_OP_ATTENTION] = {.task = NH_TASK_ATTENTION},
    [NH_OP_SOLVE_TRIANGULAR] = {.task = NH_TASK_SOLVE},
};

/* One kernel serves every gather, from its window. */
static nh_method method_of(nh_op op)
{
    return nh_ops[op].form == NH_GATHER ? (nh_method){.task = NH_TASK_GATHER} : methods[op];
}

bool nh_runs_by_primitives(const nh_step *step)
{
    return nh_step_op(step)->form == NH_COMPOSITE && !nh_op_is_fused(step->op) &&
           method_of(step->op).task == NH_NO_TASK;
}

const char *nh_kernel_routine(const nh_step *step)
{
    if (method_of(step->op).task == NH_NO_TASK && !nh_runs_by_primitives(step))
        return NULL;
    return nh_dtypes[step->dtype == NH_BOOL ? step->converted[0] : nh_outward_dtype(step)].name;
}

nh_math nh_kernel_math(const nh_contract *contract)
{
    if (contract->fast_math)
        return NH_MATH_FAST;
    return contract->flushes ? NH_MATH_FTZ : NH_MATH_STANDARD;
}

static nh_dtype working_dtype(nh_dtype taken, nh_dtype result)
{
    if (!nh_is_float(taken))
        return NH_I64;
    return taken == NH_F64 || result == NH_F64 ? NH_F64 : NH_F32;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int lanes_for(int64_t terms)
{
    int lanes = 1;
    while (lanes < NH_MOST_LANES && (int64_t)lanes * TERMS_PER_LANE < terms)
        lanes *= 2;
    return lanes;
}

static nh_grid grid_for(int64_t tasks, int lanes)
{
    if (tasks == 0)
        return (nh_grid){0};
    const int64_t teams = lanes > 1 ? 1 : smaller(tasks, LONE_THREADS);
    return (nh_grid){
        .tasks = tasks,
        .blocks = (int)smaller((tasks + teams - 1) / teams, MOST_BLOCKS),
        .teams_per_block = (int)teams,
        .lanes = lanes,
    };
}

/* The walk of an elementwise op of one operand. */
static nh_walk walk_over_elements(const nh_layout *layout)
{
    nh_walk walk = {
        .elements = {.rank = layout->shape.rank, .count = nh_shape_count(&layout->shape)},
        .terms.count = 1};
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        walk.elements.dims[axis] = layout->shape.dims[axis];
        walk.elements.strides[0][axis] = layout->strides[axis];
    }
    return walk;
}

nh_kernel nh_kernel_copy(void *dense, const nh_array *from)
{
    return (nh_kernel){
        .op = NH_OP_CLONE,
        .method.task = NH_TASK_MAP,
        .grid = grid_for(nh_shape_count(&from->layout.shape), 1),
        .working = working_dtype(from->dtype, from->dtype),
        .operand_count = 1,
        .operands = {nh_array_origin(from)},
        .stored = {from->dtype},
        .converted = {from->dtype},
        .result = dense,
        .dtype = from->dtype,
        .walk = walk_over_elements(&from->layout),
    };
}

/* The walk of a sum over the dimensions that the step works along, with the result beside the
 * operand if it has the operand's shape. */
static void bind_rows(nh_kernel *kernel, const nh_call *call)
{
    const nh_step *step = call->step;
    const bool is_normed = nh_op_takes(nh_step_op(step), NH_TAKES_SIZES);
    kernel->fills_row = !nh_op_takes(nh_step_op(step), NH_TAKES_KEEPDIM);
    nh_step sum = {
        .op = NH_OP_SUM,
        .operands = {step->operands[0]},
        .operand_count = kernel->fills_row ? NH_RESULT_ROW + 1 : 1,
        .args.shape = is_normed ? (nh_shape){1, {-1}} : step->args.shape,
    };
    nh_error unused;
    const nh_status status = nh_shape_reduce(&sum, &unused);
    assert(status == NH_OK && "the step's own dimensions were checked");
    (void)status;
    memcpy(sum.access.follows[NH_RESULT_ROW], sum.access.follows[0], sizeof sum.access.follows[0]);
    nh_step_walk(&kernel->walk, &sum, (nh_layout[]){call->operands[0].layout, call->result.layout});
}

/* Counted from the last axis, which is 1. An axis that is missing or of size 1 is stretched. */
static int64_t stride_from_end(const nh_layout *layout, int place)
{
    const int axis = layout->shape.rank - place;
    return axis >= 0 && layout->shape.dims[axis] > 1 ? layout->strides[axis] : 0;
}

static int64_t size_from_end(const nh_layout *layout, int place)
{
    return layout->shape.rank >= place ? layout->shape.dims[layout->shape.rank - place] : 1;
}

/* Each operand is a batch of matrices, which broadcasts to the result's batch. */
static void bind_planes(nh_kernel *kernel, const nh_call *call)
{
    nh_shape batch = call->result.layout.shape;
    batch.rank -= 2;
    nh_loop *loop = &kernel->walk.elements;
    *loop = (nh_loop){.rank = batch.rank, .count = nh_shape_count(&batch)};
    memcpy(loop->dims, batch.dims, sizeof batch.dims);
    for (int k = 0; k < kernel->operand_count; k++) {
        const nh_layout *layout = &call->operands[k].layout;
        kernel->planes[k] = (nh_plane){size_from_end(layout, 2), size_from_end(layout, 1),
                                       stride_from_end(layout, 2), stride_from_end(layout, 1)};
        for (int axis = 0; axis < batch.rank; axis++)
            loop->strides[k][axis] = stride_from_end(layout, batch.rank + 2 - axis);
    }
}

/* A fill covers all, and so does a source that is read by indices. */
static void bind_covers(nh_kernel *kernel, const nh_call *call)
{
    const nh_window *window = &call->step->access.window;
    const nh_shape *shape = &call->result.layout.shape;
    kernel->walk = walk_over_elements(&call->result.layout);
    for (int k = 0; k < kernel->operand_count; k++) {
        const nh_layout *layout = &call->operands[k].layout;
        const bool is_placed = k < window->sources && !window->has_indices;
        const nh_shape start = is_placed ? nh_source_start(call->step, k) : (nh_shape){0};
        const nh_shape *size = is_placed ? &layout->shape : shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            kernel->covers[k].first[axis] = start.dims[axis];
            kernel->covers[k].end[axis] =
                start.dims[axis] + (axis < size->rank ? size->dims[axis] : 0);
            kernel->walk.elements.strides[k][axis] =
                axis < layout->shape.rank ? layout->strides[axis] : 0;
        }
    }
    kernel->element_size = nh_dtypes[kernel->dtype].size;
    kernel->has_indices = window->has_indices;
    if (window->has_indices) {
        kernel->index_stride = call->operands[0].layout.strides[window->axis];
        kernel->walk.elements.strides[0][window->axis] = 0;
    }
}

/* It wants a lane for each of its columns, since each further tile computes the scores again. */
static nh_grid attention_grid(const nh_kernel *kernel)
{
    const nh_plane *v = &kernel->planes[2];
    const int64_t for_columns = v->columns * TERMS_PER_LANE;
    const int lanes = lanes_for(v->rows > for_columns ? v->rows : for_columns);
    const int64_t tiles = (v->columns + lanes - 1) / lanes;
    return grid_for(kernel->walk.elements.count * kernel->planes[0].rows * tiles, lanes);
}

static nh_grid solve_grid(const nh_kernel *kernel)
{
    const nh_plane *b = &kernel->planes[1];
    nh_grid grid = grid_for(kernel->walk.elements.count * b->columns, lanes_for(b->rows));
    grid.kept = (int)smaller(b->rows, NH_MOST_KEPT);
    return grid;
}

/* A matrix product with many elements has work enough for a GPU with one thread on each. */
static nh_grid plan_grid(const nh_kernel *kernel)
{
    if (kernel->method.task == NH_TASK_ATTENTION)
        return attention_grid(kernel);
    if (kernel->method.task == NH_TASK_SOLVE)
        return solve_grid(kernel);
    const int64_t count = kernel->walk.elements.count;
    const int64_t terms = kernel->walk.terms.count;
    const bool is_broad_product = kernel->operand_count > 1 && count >= terms;
    const bool is_alone =
        is_broad_product || kernel->has_segments || kernel->method.task == NH_TASK_ORDER;
    return grid_for(count, is_alone ? 1 : lanes_for(terms));
}

static double given_or(const nh_args *args, double usual)
{
    return args->has_number ? nh_scalar_real(args->number.dtype, args->number.value) : usual;
}

static double setting_of(const nh_kernel *kernel, const nh_args *args)
{
    switch (kernel->op) {
    case NH_OP_VAR:
        return fmax((double)kernel->walk.terms.count - given_or(args, 1), 0);
    case NH_OP_ATTENTION:
        return given_or(args, 1 / sqrt(fmax((double)kernel->planes[0].columns, 1)));
    case NH_OP_RMS_NORM:
        return given_or(args, kernel->dtype == NH_F64 ? DBL_EPSILON : FLT_EPSILON);
    default:
        return given_or(args, 1e-5); /* layer_norm's eps; the other ops have no setting */
    }
}

/* Where an array's origin is in a copy of the call's memory. */
static char *origin_in(char *memory, const nh_call *call, const nh_array *array)
{
    return memory + ((char *)nh_array_origin(array) - call->memory);
}

nh_kernel nh_kernel_bind(const nh_call *call, char *memory, nh_math math)
{
    const nh_step *step = call->step;
    nh_kernel kernel = {
        .op = step->op,
        .math = math,
        .method = method_of(step->op),
        .working = working_dtype(step->converted[0], step->dtype),
        .operand_count = step->operand_count,
        .result = origin_in(memory, call, &call->result),
        .dtype = step->dtype,
        .walk = call->walk,
        .has_segments = step->access.has_segments,
        .descending = step->args.descending,
        .saturate = step->args.saturate,
        .upper = step->args.upper,
    };
    for (int k = 0; k < step->operand_count; k++) {
        kernel.operands[k] = origin_in(memory, call, &call->operands[k]);
        kernel.stored[k] =
            nh_step_has(step, NH_REINTERPRETS) ? step->dtype : call->operands[k].dtype;
        kernel.converted[k] = step->converted[k];
    }
    if (nh_step_element_count(step) == 0)
        return kernel;
    kernel.operand_count = kernel.has_segments ? 1 : kernel.operand_count;
    if (kernel.method.task == NH_TASK_SCAN || kernel.method.task == NH_TASK_ORDER ||
        kernel.method.task == NH_TASK_ROW)
        bind_rows(&kernel, call);
    else if (kernel.method.task == NH_TASK_ATTENTION || kernel.method.task == NH_TASK_SOLVE)
        bind_planes(&kernel, call);
    else if (kernel.method.task == NH_TASK_GATHER)
        bind_covers(&kernel, call);
    else if (step->body)
        kernel.walk = walk_over_elements(&call->operands[0].layout);
    kernel.grid = plan_grid(&kernel);
    kernel.setting = setting_of(&kernel, &step->args);
    return kernel;
}
