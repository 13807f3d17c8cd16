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

/* What two shapes must do to meet. Every suggestion below is tried against it before it is made. */
typedef bool meeting(const nh_shape *changed, const nh_shape *other);

static bool broadcasts(const nh_shape *a, const nh_shape *b)
{
    nh_shape both;
    return nh_shapes_meet(&both, a, b);
}

static nh_shape without_last(nh_shape shape, int count)
{
    shape.rank = larger(shape.rank - count, 0);
    return shape;
}

static bool multiplies(const nh_shape *a, const nh_shape *b)
{
    const nh_shape a_batch = without_last(*a, 2);
    const nh_shape b_batch = without_last(*b, 2);
    return a->dims[a->rank - 1] == b->dims[larger(b->rank - 2, 0)] &&
           broadcasts(&a_batch, &b_batch);
}

static bool is_multiplied_by(const nh_shape *b, const nh_shape *a)
{
    return multiplies(a, b);
}

/* Spreads the shorter shape over the longer one's dimensions, in order, each at the first that it
 * equals, or with `onto_ones` at the first that stretches too. New axes fill the gaps. */
static bool suggest_new_axes(nh_error *err, const row *shorter, const row *longer, bool onto_ones)
{
    nh_label index = {""};
    int placed = 0;
    for (int axis = 0; axis < longer->shape.rank; axis++) {
        const int64_t dim = placed < shorter->shape.rank ? shorter->shape.dims[placed] : -1;
        const int64_t there = longer->shape.dims[axis];
        const bool fits = dim == 1 || dim == there || (onto_ones && there == 1 && dim >= 0);
        if (fits || placed > 0)
            nh_label_append(&index, "%s%s", placed ? ", " : "", fits ? ":" : "None");
        placed += fits;
    }
    if (placed == shorter->shape.rank)
        nh_error_append(err, "\n%s[%s] would make them meet", shorter->name, index.text);
    return placed == shorter->shape.rank;
}

static bool suggest_transpose(nh_error *err, const row *line, const row *other, meeting *meet)
{
    nh_shape turned = line->shape;
    if (turned.rank < 2)
        return false;
    turned.dims[turned.rank - 1] = line->shape.dims[turned.rank - 2];
    turned.dims[turned.rank - 2] = line->shape.dims[turned.rank - 1];
    if (!meet(&turned, &other->shape))
        return false;
    nh_error_append(err, "\n%s.%s would make them meet", line->name, turned.rank == 2 ? "T" : "mT");
    return true;
}

/* Where sizes of 1 stand in the way, as in [5, 1] beside [5]: dropping them is indexing too. */
static bool suggest_dropping(nh_error *err, const row *line, const row *other, meeting *meet)
{
    nh_label index = {""};
    nh_shape kept = {0};
    for (int axis = 0; axis < line->shape.rank; axis++) {
        const int64_t dim = line->shape.dims[axis];
        nh_label_append(&index, "%s%s", axis ? ", " : "", dim == 1 ? "0" : ":");
        if (dim != 1)
            kept.dims[kept.rank++] = dim;
    }
    if (!meet(&kept, &other->shape))
        return false;
    nh_error_append(err, "\n%s[%s] would make them meet", line->name, index.text);
    return true;
}

/* The likeliest slip comes first. A matrix product's last two dimensions stay as they are. */
static void suggest_for_broadcast(nh_error *err, row lines[2], int spare)
{
    row *shorter = &lines[lines[0].shape.rank >= lines[1].shape.rank];
    row *longer = &lines[shorter == lines];
    shorter->shape.rank -= spare;
    longer->shape.rank -= spare;
    if (suggest_new_axes(err, shorter, longer, false))
        return;
    if (!spare && (suggest_transpose(err, shorter, longer, broadcasts) ||
                   suggest_transpose(err, longer, shorter, broadcasts) ||
                   suggest_dropping(err, shorter, longer, broadcasts) ||
                   suggest_dropping(err, longer, shorter, broadcasts)))
        return;
    if (!suggest_new_axes(err, shorter, longer, true) && !spare && longer->shape.rank == 1)
        nh_error_append(err, "\n%s[:, None] would pair every element with every other",
                        lines[0].name);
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
    suggest_for_broadcast(err, lines, spare);
}

/* The last column that cannot stretch to the destination, or else its nearest spare one. */
static int misfit_column(const row lines[2], int rank)
{
    for (int column = rank - 1; column >= 0; column--) {
        if (dim_at(&lines[1], column) != 1 && dim_at(&lines[1], column) != dim_at(lines, column))
            return column;
    }
    return lines[0].first - 1;
}

void nh_describe_fit_mismatch(nh_error *err, const nh_step *source, const nh_shape *shape,
                              const char *destination)
{
    row lines[2] = {{destination, *shape, 0}, row_of(source, "source")};
    const int rank = align_right(lines);
    nh_error_set(err, (nh_loc){0}, "the shape %s does not broadcast to the %s's %s",
                 nh_shape_label(&lines[1].shape).text, destination, nh_shape_label(shape).text);
    draw(err, lines, misfit_column(lines, rank));
    if (!suggest_new_axes(err, &lines[1], &lines[0], false) &&
        !suggest_dropping(err, &lines[1], &lines[0], nh_shape_stretches_to))
        suggest_transpose(err, &lines[1], &lines[0], nh_shape_stretches_to);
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

    if (suggest_transpose(err, &lines[1], &lines[0], is_multiplied_by) ||
        suggest_transpose(err, &lines[0], &lines[1], multiplies))
        return;
    if (left->rank == 1 && right->rank == 1)
        nh_error_append(err, "\n%s[:, None] @ %s[None, :] would be their outer product",
                        lines[0].name, lines[1].name);
}
