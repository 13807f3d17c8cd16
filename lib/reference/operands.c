#include "lib/reference/operands.h"

#include "lib/program/gather.h"
#include "lib/reference/loops/floats.h"

static unsigned bit(int k)
{
    return k == NH_NO_OPERAND ? 0 : 1U << k;
}

unsigned nh_term_operands(const nh_step *step)
{
    const nh_sum *sum = nh_step_op(step)->sum;
    if (step->access.has_segments)
        return bit(0);
    return sum ? bit(sum->factor) | bit(sum->cofactor) : bit(step->operand_count) - 1;
}

void nh_operands_init(nh_operands *in, const nh_step *step, const nh_tensor *tensors)
{
    nh_layout layouts[NH_MAX_OPERANDS];
    in->step = step;
    in->per_term = nh_term_operands(step);
    in->order = NULL;
    for (int k = 0; k < step->operand_count; k++) {
        in->tensors[k] = tensors[k];
        in->cache[k] = NULL;
        layouts[k] = nh_layout_dense(&tensors[k].shape);
    }
    nh_step_walk(&in->walk, step, layouts);
}

/* Decoding a narrow float by itself takes longer than all that a product then does with it. */
static bool widen_all(nh_scalar *values, const nh_operands *in, int k, int64_t count)
{
    const nh_tensor *tensor = &in->tensors[k];
    if (!nh_is_float(tensor->dtype) || tensor->dtype != in->step->converted[k])
        return false;
    for (int64_t first = 0; first < count; first += NH_LONGEST_RUN)
        NH_LOOP(nh_load)
    (&values[first].real, tensor->dtype, tensor->data, first, nh_run_length(first, count));
    return true;
}

/* A sum's loops are quicker over a cache, so there even an operand that is read once gets one if it
 * is short. */
nh_status nh_operands_cache(nh_operands *in, nh_arena *arena, nh_error *err)
{
    enum { SHORT = 1024 };
    for (int k = 0; k < in->step->operand_count; k++) {
        const int64_t count = nh_shape_count(&in->tensors[k].shape);
        if ((double)count >= nh_step_work(in->step) &&
            (count > SHORT || !nh_step_op(in->step)->sum))
            continue;
        nh_scalar *values = nh_arena_reserve(arena, count, sizeof *values, err);
        if (!values)
            return NH_NO_MEMORY;
        if (!widen_all(values, in, k, count)) {
            for (int64_t i = 0; i < count; i++)
                values[i] = nh_operands_value(in, k, i);
        }
        in->cache[k] = values;
    }
    return NH_OK;
}

static unsigned unread_operands(const nh_feeds *feeds)
{
    const nh_op_info *op = nh_step_op(feeds->in->step);
    if (op->form == NH_COMPOSITE) /* its body feeds it, and not its operands */
        return ~0U;
    if (op->traits & NH_WIDENS_RANGE)
        return bit(1);
    if (op->map && op->map->branches && feeds->in->tensors[0].data)
        return bit(nh_feeds_real(feeds, 0, 0) != 0 ? 2 : 1);
    if (!op->sum || !op->sum->zero_scale_ignores)
        return 0;
    return (nh_feeds_real(feeds, op->sum->scale, 0) == 0 ? feeds->in->per_term : 0) |
           (nh_feeds_real(feeds, op->sum->addend_scale, 0) == 0 ? bit(op->sum->addend) : 0);
}

static int64_t stride_along(const nh_shape *shape, int axis)
{
    int64_t stride = 1;
    for (int inner = axis + 1; inner < shape->rank; inner++)
        stride *= shape->dims[inner];
    return stride;
}

static void follow_index(nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const int64_t index = nh_feeds_value(feeds, 1, 0).integer;
    feeds->copied = index >= 0 && index < nh_gather_index_end(step) ? 0 : NH_NO_OPERAND;
    feeds->read = bit(feeds->copied) | bit(1);
    if (feeds->copied == 0)
        feeds->origins[0] +=
            index * stride_along(&feeds->in->tensors[0].shape, step->access.window.axis);
}

static void follow_window(nh_feeds *feeds)
{
    const nh_step *step = feeds->in->step;
    const nh_shape at = nh_shape_coordinates(nh_step_shape(step), feeds->index);
    const nh_origin origin = nh_gather_origin(step, &at, -1);
    feeds->copied = origin.operand;
    feeds->read = bit(feeds->copied);
    if (feeds->copied == step->access.window.sources)
        return;
    int64_t *place = &feeds->origins[feeds->copied];
    for (int axis = 0; axis < at.rank; axis++)
        *place = *place * feeds->in->tensors[feeds->copied].shape.dims[axis] + origin.at.dims[axis];
}

static void follow_order(nh_feeds *feeds)
{
    const nh_shape *shape = nh_step_shape(feeds->in->step);
    const int axis = feeds->in->step->access.window.axis;
    const int64_t stride = stride_along(shape, axis);
    feeds->origins[0] +=
        (feeds->in->order[feeds->index] - feeds->index / stride % shape->dims[axis]) * stride;
}

static void follow_segment(nh_feeds *feeds)
{
    const int64_t start = nh_feeds_value(feeds, 1, 0).integer;
    feeds->term_count = nh_feeds_value(feeds, 2, 0).integer - start;
    feeds->origins[0] = nh_feeds_index(feeds, 0, start);
    feeds->read = bit(0);
}

nh_feeds nh_feeds_of(const nh_operands *in, int64_t element)
{
    nh_feeds feeds = {.in = in,
                      .index = element,
                      .term_count = nh_walk_term_count(&in->walk, element),
                      .previous = -1};
    if (in->walk.running_stride != 0 && feeds.term_count > 1) {
        feeds.first_term = feeds.term_count - 1;
        feeds.previous = element - in->walk.running_stride;
    }
    for (int k = 0; k < in->step->operand_count; k++)
        feeds.origins[k] = nh_loop_offset(&in->walk.elements, k, element);
    feeds.read = (bit(in->step->operand_count) - 1) & ~unread_operands(&feeds);
    if (in->step->access.window.has_indices)
        follow_index(&feeds);
    else if (in->step->access.window.sources > 0)
        follow_window(&feeds);
    else if (in->step->access.has_segments)
        follow_segment(&feeds);
    else if (in->order)
        follow_order(&feeds);
    return feeds;
}

bool nh_feeds_is_subnormal(const nh_feeds *feeds, int k, int64_t term)
{
    const nh_tensor *stored = &feeds->in->tensors[k];
    const double value = nh_tensor_value(stored, nh_feeds_index(feeds, k, term));
    return nh_is_subnormal(stored->dtype, value) ||
           nh_is_subnormal(nh_working_dtype(stored->dtype), value) ||
           nh_is_subnormal(feeds->in->step->converted[k], nh_feeds_real(feeds, k, term));
}
