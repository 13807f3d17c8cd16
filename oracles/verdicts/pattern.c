#include "oracles/verdicts/pattern.h"

#include <inttypes.h>
#include <string.h>

/* The positions along one axis that hold a wrong element. */
typedef struct {
    int64_t size, count, first, last;
    int64_t period; /* the distance between them if that is always the same; otherwise 0 */
} positions;

static positions positions_of(const bool *is_hit, int64_t size)
{
    positions it = {.size = size};
    for (int64_t i = 0; i < size; i++) {
        const bool *next = is_hit[i] ? is_hit + i : memchr(is_hit + i, true, (size_t)(size - i));
        if (!next)
            break;
        i = next - is_hit;
        if (it.count == 0)
            it.first = i;
        else if (it.count == 1 || i - it.last != it.period)
            it.period = it.count == 1 ? i - it.last : 0;
        it.last = i;
        it.count++;
    }
    return it;
}

static const char *ordinal_suffix(int64_t number)
{
    static const char *const suffixes[] = {"th", "st", "nd", "rd"};
    return number % 10 < 4 && number % 100 / 10 != 1 ? suffixes[number % 10] : "th";
}

typedef struct {
    const char *one, *many;
} noun;

/* Empty if the positions have no simple form. */
static nh_label describe(const positions *it, noun name)
{
    const bool ends = it->last == it->size - 1;
    if (it->count == 1 && (ends || it->first == 0))
        return nh_label_format("the %s %s", ends ? "last" : "first", name.one);
    if (it->count == 1)
        return nh_label_format("%s %" PRId64, name.one, it->first);
    if (it->period == 1 && ends)
        return nh_label_format("%s %" PRId64 " and up", name.many, it->first);
    if (it->period == 1)
        return nh_label_format("%s %" PRId64 " to %" PRId64, name.many, it->first, it->last);
    if (it->count < 3 || it->period == 0 || it->last + it->period < it->size)
        return (nh_label){""};
    return nh_label_format("every %" PRId64 "%s %s from %" PRId64, it->period,
                           ordinal_suffix(it->period), name.one, it->first);
}

static nh_label describe_axis(const positions *it, int axis, int rank)
{
    static const noun from_last[] = {{"column", "columns"}, {"row", "rows"}, {"batch", "batches"}};
    const int place = rank - 1 - axis;
    if (place < 2 || rank == 3)
        return describe(it, from_last[place]);
    nh_label label = describe(it, (noun){"index", "indices"});
    if (*label.text)
        nh_label_append(&label, " along dimension %d", axis);
    return label;
}

/* Marks each position along an axis of that size and stride that holds a wrong element. */
static void mark_hits(bool *restrict is_hit, const bool *is_wrong, int64_t count, int64_t size,
                      int64_t stride)
{
    for (const bool *line = is_wrong; line < is_wrong + count; line += size * stride) {
        for (int64_t i = 0; stride == 1 && i < size; i++)
            is_hit[i] |= line[i];
        for (int64_t i = 0; stride > 1 && i < size; i++)
            is_hit[i] = is_hit[i] || memchr(line + i * stride, true, (size_t)stride);
    }
}

/* The wrong elements as a block: some positions along each axis. A right element may lie in it by
 * luck, but if most of it is right then the block is no more than a frame around scattered ones. */
static nh_status describe_block(nh_label *out, const bool *is_wrong, int64_t wrong,
                                const nh_shape *shape, nh_arena *arena, nh_error *err)
{
    const int64_t count = nh_shape_count(shape);
    int64_t block = 1;
    int64_t stride = 1;
    *out = (nh_label){""};
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--]) {
        bool *is_hit = NULL;
        NH_TRY(NH_NEW(is_hit, shape->dims[axis], arena, err));
        mark_hits(is_hit, is_wrong, count, shape->dims[axis], stride);
        const positions hits = positions_of(is_hit, shape->dims[axis]);
        const nh_label words =
            hits.count < hits.size ? describe_axis(&hits, axis, shape->rank) : (nh_label){""};
        block *= *words.text ? hits.count : hits.size;
        if (*words.text)
            nh_label_append(out, "%s%s", *out->text ? " of " : "", words.text);
    }
    if (2 * wrong <= block)
        *out = (nh_label){""};
    return NH_OK;
}

nh_status nh_pattern_of(nh_label *out, const bool *is_wrong, const nh_shape *shape, nh_arena *arena,
                        nh_error *err)
{
    const positions flat = positions_of(is_wrong, nh_shape_count(shape));
    nh_label words = {""};
    if (flat.count == flat.size) {
        *out = nh_label_format("%s", flat.size > 1 ? "all elements" : "");
        return NH_OK;
    }
    if (shape->rank > 1 && flat.count > 1)
        NH_TRY(describe_block(&words, is_wrong, flat.count, shape, arena, err));
    const bool is_at_an_end = flat.first == 0 || flat.last == flat.size - 1;
    if (!*words.text && (shape->rank == 1 || flat.period > 1 || is_at_an_end))
        words = describe(&flat, (noun){"element", "elements"});
    if (*words.text)
        *out = nh_label_format("only %s", words.text);
    else
        *out = nh_label_format("%" PRId64 " of %" PRId64 " elements%s", flat.count, flat.size,
                               flat.count > 1 ? ", scattered" : "");
    return NH_OK;
}
