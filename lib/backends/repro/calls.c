/* The function that a program has for each call: its arrays, the call and the check. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/backends/repro/repro.h"
#include "lib/backends/repro/scaffold.h"

enum { LINE_WIDTH = 80, SHORTEST_RUN = 8 };

nh_label nh_repro_number(double value)
{
    const char *sign = signbit(value) ? "-" : "";
    if (!isfinite(value))
        return nh_label_format("%s%s", sign, isnan(value) ? "NAN" : "INFINITY");
    if (value == 0)
        return nh_label_format("%s", signbit(value) ? "-0.0" : "0");
    const nh_label decimal = nh_label_format("%.9g", value);
    return strtod(decimal.text, NULL) == value ? decimal : nh_label_format("%a", value);
}

static const char *type_of(nh_dtype dtype)
{
    return dtype == NH_F64 ? "double" : dtype == NH_F32 ? "float" : "uint16_t";
}

static nh_label element_text(nh_dtype dtype, const char *array, int64_t index)
{
    if (nh_dtypes[dtype].size == 2) {
        uint16_t bits = 0;
        nh_element_copy(dtype, &bits, 0, array, index);
        return nh_label_format("0x%04X", bits);
    }
    if (nh_is_poison(dtype, array, index, false) || nh_is_poison(dtype, array, index, true))
        return (nh_label){"UNSET"};
    return nh_repro_number(nh_scalar_load(dtype, array, index).real);
}

static int64_t extent_of(const nh_matrix *array)
{
    const nh_layout layout = nh_matrix_layout(array);
    return nh_layout_extent(&layout).count;
}

static void print_values(const nh_repro *repro, const nh_matrix *array)
{
    const char *lowest = nh_matrix_lowest(array);
    const size_t size = (size_t)nh_dtypes[array->dtype].size;
    const int64_t count = extent_of(array);
    int column = LINE_WIDTH / 3;
    for (int64_t i = 0; i < count && !nh_scaffold_is_full(repro);) {
        int64_t end = i + 1;
        while (end < count && memcmp(lowest + i * size, lowest + end * size, size) == 0)
            end++;
        if (i > 0)
            fputs(column > LINE_WIDTH ? ",\n        " : ", ", repro->functions);
        column = column > LINE_WIDTH ? 0 : column + 2;
        if (end - i >= SHORTEST_RUN)
            column += fprintf(repro->functions, "[%" PRId64 " ... %" PRId64 "] = ", i, end - 1);
        column += fprintf(repro->functions, "%s", element_text(array->dtype, lowest, i).text);
        i = end - i >= SHORTEST_RUN ? end : i + 1;
    }
    if (count == 0)
        fputs("0", repro->functions);
}

static void print_array(nh_repro *repro, const nh_library_call *call, int k)
{
    const nh_matrix *array = call->arrays[k];
    const char *type = type_of(array->dtype);
    const char *name = call->names[k];
    const int64_t bytes = extent_of(array) * nh_dtypes[array->dtype].size;
    repro->longest_array = bytes > repro->longest_array ? bytes : repro->longest_array;
    if (nh_is_float_from(array->dtype, 4))
        repro->gap_dtype = array->dtype;
    fprintf(repro->functions, "    static const %s %s_values[] = {", type, name);
    print_values(repro, array);
    fprintf(repro->functions,
            "};\n    %s *%s = place(%d, %d, %s_values, %" PRId64 ", sizeof *%s);\n", type, name, k,
            (int)((uintptr_t)nh_matrix_lowest(array) % NH_SCAFFOLD_ALIGNMENT), name,
            extent_of(array), name);
}

/* Where the call's part of the result starts in the step's. */
static int64_t first_element(const nh_library_call *call)
{
    return (call->result->origin - (char *)nh_array_origin(&call->step->result)) /
           nh_dtypes[call->result->dtype].size;
}

static bool gives_the_element(const nh_repro *repro, const nh_library_call *call)
{
    const int64_t index = repro->claim->element - first_element(call);
    return repro->claim->fault == NH_NO_FAULT && !repro->is_decoy && index >= 0 &&
           index < call->result->rows * call->result->columns;
}

bool nh_repro_begin_call(nh_repro *repro, const nh_library_call *call)
{
    const nh_claim *claim = repro->claim;
    if (!claim || nh_scaffold_is_full(repro) ||
        (claim->fault == NH_NO_FAULT && !claim->needs_decoys && !gives_the_element(repro, call)))
        return false;
    repro->own_calls += !repro->is_decoy;
    fprintf(repro->functions, "/* %s */\nstatic int call_%d(void)\n{\n", repro->label.text,
            ++repro->calls);
    for (int k = 0; k < call->array_count; k++)
        print_array(repro, call, k);
    if (nh_scaffold_checks_memory(claim))
        fputs("    memcpy(before, rooms, sizeof rooms);\n", repro->functions);
    const bool keeps_value = !call->output && gives_the_element(repro, call);
    fputs(keeps_value ? "    const double got = " : "    ", repro->functions);
    return true;
}

static int64_t place_in(const nh_matrix *output, int64_t row, int64_t column)
{
    return (output->origin - nh_matrix_lowest(output)) / nh_dtypes[output->dtype].size +
           row * output->row_stride + column * output->column_stride;
}

static const char *output_name(const nh_library_call *call)
{
    int k = 0;
    while (call->arrays[k] != call->output)
        k++;
    return call->names[k];
}

static void print_premises(const nh_repro *repro, const nh_library_call *call, int64_t row,
                           int64_t column)
{
    FILE *out = repro->functions;
    const nh_matrix *output = call->output;
    const char *comment = "    /* The legal values follow from the unknowns solved before. */\n";
    for (row += call->depends_on_rows; row >= 0 && row < output->rows;
         row += call->depends_on_rows, comment = "") {
        const int64_t index = first_element(call) + row * output->columns + column;
        const double value = nh_tensor_number(repro->claim->result, index).value.real;
        const nh_label name =
            nh_label_format("%s[%" PRId64 "]", output_name(call), place_in(output, row, column));
        if (isnan(value))
            fprintf(out, "%s    is_right |= !isnan(%s);\n", comment, name.text);
        else
            fprintf(out, "%s    is_right |= %s != %s;\n", comment, name.text,
                    nh_repro_number(value).text);
    }
}

static void print_element_check(const nh_repro *repro, const nh_library_call *call)
{
    FILE *out = repro->functions;
    const nh_claim *claim = repro->claim;
    const int64_t row = (claim->element - first_element(call)) / call->result->columns;
    const int64_t column = (claim->element - first_element(call)) % call->result->columns;
    nh_label name = {"the result"};
    if (call->output) {
        name = nh_label_format("%s[%" PRId64 "]", output_name(call),
                               place_in(call->output, row, column));
        fprintf(out, "    const double got = %s;\n", name.text);
    }
    fprintf(out, "    printf(\"%s is %%.%dg; right is %s\\n\", got);\n    int is_right = 0;\n",
            name.text, call->result->dtype == NH_F32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG,
            claim->right.text);
    for (const nh_interval *it = claim->allowed; it < claim->allowed + claim->allowed_count; it++) {
        if (isnan(it->low))
            fputs("    is_right |= isnan(got);\n", out);
        else if (it->low == it->high)
            fprintf(out, "    is_right |= got == %s;\n", nh_repro_number(it->low).text);
        else
            fprintf(out, "    is_right |= got >= %s && got <= %s;\n", nh_repro_number(it->low).text,
                    nh_repro_number(it->high).text);
    }
    if (call->output && call->depends_on_rows)
        print_premises(repro, call, row, column);
    fputs("    return !is_right;\n", out);
}

static void print_memory_check(const nh_repro *repro, const nh_library_call *call)
{
    FILE *out = repro->functions;
    const nh_matrix *output = call->output;
    if (output)
        fprintf(out,
                "    may_change(%s + %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ", sizeof *%s);\n",
                output_name(call), place_in(output, 0, 0), output->rows, output->row_stride,
                output->columns, output->column_stride, output_name(call));
    for (int k = 0; k < call->array_count; k++)
        fprintf(out, "%s has_changed(%d, \"%s\", %s, sizeof *%s)",
                k ? " ||\n          " : "    return", k, call->names[k], call->names[k],
                call->names[k]);
    fputs(";\n", out);
}

void nh_repro_end_call(nh_repro *repro, const nh_library_call *call)
{
    fputs(";\n", repro->functions);
    if (gives_the_element(repro, call))
        print_element_check(repro, call);
    else if (nh_scaffold_checks_memory(repro->claim))
        print_memory_check(repro, call);
    else
        fputs("    return 0;\n", repro->functions);
    fputs("}\n\n", repro->functions);
}
