/* A definition's attributes. */
#include "lib/ops/builder.h"

bool nh_has_argument(const nh_body *body, const char *name)
{
    const nh_attribute *given = nh_step_attribute(body->composite, name);
    return given->is_given && !(given->is_list && given->count == 0);
}

nh_number nh_number_argument(const nh_body *body, const char *name, nh_number usual)
{
    const nh_attribute *given = nh_step_attribute(body->composite, name);
    return given->count > 0 ? given->numbers[0] : usual;
}

double nh_real_argument(const nh_body *body, const char *name, double usual)
{
    const nh_number number = nh_number_argument(body, name, nh_real_number(usual));
    return nh_scalar_real(number.dtype, number.value);
}

int64_t nh_integer_argument(const nh_body *body, const char *name, int64_t usual)
{
    return nh_number_argument(body, name, nh_integer_number(usual)).value.integer;
}

bool nh_argument_is(const nh_body *body, const char *name, const char *word)
{
    const char *text = nh_step_attribute(body->composite, name)->text;
    return text && strcmp(text, word) == 0;
}

nh_shape nh_list_argument(nh_body *body, const char *name)
{
    const nh_attribute *given = nh_step_attribute(body->composite, name);
    nh_shape list = {0};
    if (given->count > NH_MAX_RANK && body->status == NH_OK)
        body->status =
            nh_fail(body->err, NH_TOO_LARGE, "%s has more than %d integers", name, NH_MAX_RANK);
    for (; list.rank < given->count && list.rank < NH_MAX_RANK; list.rank++)
        list.dims[list.rank] = given->numbers[list.rank].value.integer;
    return list;
}

nh_shape nh_sizes_argument(nh_body *body, const char *name, int count, int64_t usual, int64_t least)
{
    const nh_shape given = nh_list_argument(body, name);
    nh_shape sizes = {.rank = count};
    bool fits = given.rank <= 1 || given.rank == count;
    for (int i = 0; i < count; i++) {
        const int64_t size = given.rank == 0 ? usual : given.dims[given.rank > 1 ? i : 0];
        const bool is_valid = size >= least && size <= INT32_MAX;
        sizes.dims[i] = is_valid ? size : 1;
        fits &= is_valid;
    }
    if (!fits && body->status == NH_OK)
        body->status = nh_fail(
            body->err, NH_BAD_SHAPE,
            "%s needs %s, or one for all, from %" PRId64 " to 2^31, for its %s; not %s", OP_NAME,
            nh_count_label(count, "integer").text, least, name, nh_shape_label(&given).text);
    return sizes;
}

int nh_resolve_axis(nh_body *body, int64_t axis, int rank)
{
    int resolved = 0;
    if (body->status == NH_OK)
        body->status = nh_axis_resolve(&resolved, axis, rank, body->err);
    return body->status == NH_OK ? resolved : 0;
}
