/* What print() shows: a tensor as the case language would spell it, with ? for an undefined
 * element. A large one shows only the ends of each dimension. */
#include <stdlib.h>

#include "lib/program/complex.h"
#include "oracles/records/records.h"

enum { SHOWN_WHOLE = 1000, SHOWN_AT_EACH_END = 3 };

static nh_label element_label(const nh_trace *trace, const nh_step *observation, int64_t index)
{
    const nh_snapshot *value = &nh_trace_record(trace, observation)->operands[0];
    const int count = 1 + observation->is_complex;
    double parts[2];
    for (int i = 0; i < count; i++) {
        if (nh_trace_is_undefined(trace, nh_snapshot_element(value, index * count + i)))
            return (nh_label){"?"};
        parts[i] = nh_tensor_real(&value->tensor, index * count + i);
    }
    return observation->is_complex ? nh_complex_label(value->tensor.dtype, parts)
                                   : nh_element_label(&value->tensor, index);
}

static void show(FILE *stream, const nh_trace *trace, const nh_step *value, int axis, int64_t index)
{
    const nh_layout layout = nh_outward_layout(value);
    const nh_shape *shape = &layout.shape;
    if (axis == shape->rank) {
        fputs(element_label(trace, value, index).text, stream);
        return;
    }
    const int64_t dim = shape->dims[axis];
    const bool is_cut = nh_shape_count(shape) > SHOWN_WHOLE && dim > (int64_t)2 * SHOWN_AT_EACH_END;
    fputc('[', stream);
    for (int64_t i = 0; i < dim; i++) {
        if (i > 0 && axis + 1 < shape->rank)
            fprintf(stream, ",\n%*s", (int)strlen("tensor([") + axis, "");
        else if (i > 0)
            fputs(", ", stream);
        if (is_cut && i == SHOWN_AT_EACH_END) {
            fputs("...", stream);
            i = dim - SHOWN_AT_EACH_END - 1;
        } else {
            show(stream, trace, value, axis + 1, index * dim + i);
        }
    }
    fputc(']', stream);
}

static void show_argument(FILE *stream, const nh_printed *printed, const nh_trace *trace)
{
    if (printed->text) {
        fputs(printed->text, stream);
        return;
    }
    const nh_step *value = printed->observation;
    const nh_shape shape = nh_outward_layout(value).shape;
    if (printed->is_bare && shape.rank == 0) {
        show(stream, trace, value, 0, 0);
        return;
    }
    if (nh_shape_count(&shape) == 0) {
        fprintf(stream, "empty(%s", nh_shape_label(&shape).text);
    } else {
        fputs("tensor(", stream);
        show(stream, trace, value, 0, 0);
    }
    fprintf(stream, ", %s)", nh_dtypes[nh_outward_dtype(value)].name);
}

json_t *nh_record_printed(const nh_case *parsed, const nh_trace *trace)
{
    json_t *lines = json_array();
    for (int i = 0; i < parsed->printed_count;) {
        const nh_printed *first = &parsed->printed[i];
        char *text = NULL;
        size_t length = 0;
        FILE *stream = open_memstream(&text, &length);
        for (; i < parsed->printed_count && parsed->printed[i].statement == first->statement; i++) {
            if (stream && &parsed->printed[i] != first && !parsed->printed[i].is_joined)
                fputc(' ', stream);
            if (stream)
                show_argument(stream, &parsed->printed[i], trace);
        }
        const bool is_whole = stream && fclose(stream) == 0;
        json_array_append_new(lines, json_pack("{s:i, s:o}", "line", first->loc.line, "text",
                                               nh_json_text(is_whole ? text : "(out of memory)")));
        free(text);
    }
    return lines;
}
