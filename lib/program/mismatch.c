/* The wording of shape errors. */
#include <inttypes.h>

#include "lib/program/rules.h"

/* One line of the picture: a shape whose first dimension stands in column `first`. */
typedef struct {
    const char *name;
    nh_shape shape;
    int first;
} row;

static row row_of(const nh_step *step, const char *unnamed)
{
    return (row){step->is_named ? step->name : unnamed, *nh_step_shape(step), 0};
}

static bool has_column(const row *line, int column)
{
    return column >= line->first && column < line->first + line->shape.rank;
}

static int64_t dim_at(const row *line, int column)
{
    return has_column(line, column) ? line->shape.dims[column - line->first] : 1;
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static int column_width(const row lines[2], int column)
{
    const int64_t a = dim_at(&lines[0], column);
    const int64_t b = dim_at(&lines[1], column);
    return (int)strlen(nh_label_format("%" PRId64, a > b ? a : b).text);
}

static void draw(nh_error *err, const row lines[2], int marked)
{
    enum { LONGEST_NAME = 40 };
    const int name_width = larger((int)strnlen(lines[0].name, LONGEST_NAME),
                                  (int)strnlen(lines[1].name, LONGEST_NAME));
    for (const row *line = lines; line < lines + 2; line++) {
        nh_error_append(err, "\n%-*.*s  ", name_width, name_width, line->name);
        const int end = line->first + line->shape.rank;
        for (int column = 0; column < end; column++) {
            if (column < line->first)
                nh_error_append(err, "%*s", column_width(lines, column) + 2, "");
            else
                nh_error_append(err, "%s%*" PRId64 "%s", column == line->first ? "[" : " ",
                                column_width(lines, column), dim_at(line, column),
                                column + 1 < end ? "," : "");
        }
        nh_error_append(err, "%s]", line->shape.rank ? "" : "[");
    }
    int indent = name_width + 1;
    for (int column = 0; column <= marked; column++)
        indent += column_width(lines, column) + 2;
    nh_error_append(err, "\n%*s", indent, "^");
}

static int align_right(row lines[2])
{
    const int rank = larger(lines[0].shape.rank, lines[1].shape.rank);
    lines[0].first = rank - lines[0].shape.rank;
    lines[1].first = rank - lines[1].shape.rank;
    return rank;
}

/* Spreads the shorter shape over the longer one's dimensions, in order, each at the first that it
 * equals. New axes fill the gaps. */
static bool suggest_new_axes(nh_error *err, const row *shorter, const row *longer)
{
    nh_label index = {""};
    int placed = 0;
    for (int axis = 0; axis < longer->shape.rank; axis++) {
        const int64_t dim = placed < shorter->shape.rank ? shorter->shape.dims[placed] : -1;
        const bool fits = dim == 1 || dim == longer->shape.dims[axis];
        if (fits || placed > 0)
            nh_label_append(&index, "%s%s", placed ? ", " : "", fits ? ":" : "None");
        placed += fits;
    }
    if (placed == shorter->shape.rank)
        nh_error_append(err, "\n%s[%s] would make them meet", shorter->name, index.text);
    return placed == shorter->shape.rank;
}

static bool suggest_transpose(nh_error *err, const row *matrix, const row *other)
{
    const int rank = other->shape.rank;
    if (matrix->shape.rank != 2 || rank < 2 ||
        matrix->shape.dims[0] != other->shape.dims[rank - 1] ||
        matrix->shape.dims[1] != other->shape.dims[rank - 2])
        return false;
    nh_error_append(err, "\n%s.T would make them meet", matrix->name);
    return true;
}

/* Where a size of 1 stands in the way, as in [5, 1] beside [5]: dropping it is indexing too. */
static bool suggest_dropping(nh_error *err, const row *source, const nh_shape *shape)
{
    nh_shape rest = source->shape;
    if (rest.rank == 0 || rest.dims[--rest.rank] != 1 || !nh_shape_equal(&rest, shape))
        return false;
    nh_error_append(err, "\n%s[..., 0] would make them meet", source->name);
    return true;
}

void nh_describe_broadcast_mismatch(nh_error *err, const nh_step *a, const nh_step *b, int spare)
{
    row lines[2] = {row_of(a, "left"), row_of(b, "right")};
    int column = align_right(lines) - 1 - spare;
    while (dim_at(&lines[0], column) == dim_at(&lines[1], column) ||
           dim_at(&lines[0], column) == 1 || dim_at(&lines[1], column) == 1)
        column--;
    nh_error_set(err, (nh_loc){0},
                 "the shapes %s and %s do not broadcast: %" PRId64 " meets %" PRId64
                 ", and neither is 1",
                 nh_shape_label(&lines[0].shape).text, nh_shape_label(&lines[1].shape).text,
                 dim_at(&lines[0], column), dim_at(&lines[1], column));
    draw(err, lines, column);

    const row *shorter = &lines[lines[0].shape.rank >= lines[1].shape.rank];
    const row *longer = &lines[shorter == lines];
    if (spare || suggest_new_axes(err, shorter, longer) || suggest_transpose(err, shorter, longer))
        return;
    if (longer->shape.rank == 1)
        nh_error_append(err, "\n%s[:, None] would pair every element with every other",
                        lines[0].name);
}

void nh_describe_fit_mismatch(nh_error *err, const nh_step *source, const nh_shape *shape,
                              const char *destination)
{
    row lines[2] = {{destination, *shape, 0}, row_of(source, "source")};
    int column = align_right(lines) - 1;
    while (
        has_column(&lines[0], column) &&
        (dim_at(&lines[1], column) == 1 || dim_at(&lines[1], column) == dim_at(&lines[0], column)))
        column--;
    nh_error_set(err, (nh_loc){0}, "the shape %s does not broadcast to the %s's %s",
                 nh_shape_label(&lines[1].shape).text, destination, nh_shape_label(shape).text);
    draw(err, lines, column);
    if (!suggest_new_axes(err, &lines[1], &lines[0]) && !suggest_dropping(err, &lines[1], shape))
        suggest_transpose(err, &lines[1], &lines[0]);
}

/* The summed dimensions stand in one column. */
void nh_describe_product_mismatch(nh_error *err, const nh_step *a, const nh_step *b)
{
    row lines[2] = {row_of(a, "left"), row_of(b, "right")};
    const nh_shape *left = &lines[0].shape;
    const nh_shape *right = &lines[1].shape;
    const int left_summed = left->rank - 1;
    const int right_summed = larger(right->rank - 2, 0);
    const int column = larger(left_summed, right_summed);
    lines[0].first = column - left_summed;
    lines[1].first = column - right_summed;
    nh_error_set(err, (nh_loc){0},
                 "cannot multiply the shapes %s and %s: the summed sizes %" PRId64 " and %" PRId64
                 " differ",
                 nh_shape_label(left).text, nh_shape_label(right).text, left->dims[left_summed],
                 right->dims[right_summed]);
    draw(err, lines, column);

    if (right->rank > 1 && right->dims[right->rank - 1] == left->dims[left_summed])
        nh_error_append(err, "\n%s.%s would make them meet", lines[1].name,
                        right->rank == 2 ? "T" : "mT");
    else if (left->rank > 1 && left->dims[left->rank - 2] == right->dims[right_summed])
        nh_error_append(err, "\n%s.%s would make them meet", lines[0].name,
                        left->rank == 2 ? "T" : "mT");
    else if (left->rank == 1 && right->rank == 1)
        nh_error_append(err, "\n%s[:, None] @ %s[None, :] would be their outer product",
                        lines[0].name, lines[1].name);
}
