/* A call of a BLAS routine as text: for a finding, and in C for its program. */
#include <inttypes.h>

#include "lib/backends/blas/job.h"
#include "lib/backends/repro/repro.h"

static const char cblas_constants[] =
    "enum { CblasRowMajor = 101, CblasColMajor, CblasNoTrans = 111, CblasTrans };\n";
static const char cblas_trsm_constants[] =
    "enum { CblasRowMajor = 101, CblasColMajor, CblasNoTrans = 111, CblasTrans };\n"
    "enum { CblasUpper = 121, CblasLower, CblasNonUnit = 131, CblasUnit };\n"
    "enum { CblasLeft = 141, CblasRight };\n";

static bool is_passed(const nh_blas_symbol *symbol, const nh_blas_argument *argument)
{
    return !symbol->is_fortran || argument->kind != NH_BLAS_OPTION || argument->option->letter;
}

static const char *type_name(const nh_blas_symbol *symbol, nh_dtype dtype)
{
    if (dtype == NH_I64)
        return symbol->ilp64 ? "int64_t" : "int";
    return dtype == NH_F64 ? "double" : dtype == NH_F32 ? "float" : "uint16_t";
}

static const char *argument_type(const nh_blas_symbol *symbol, const nh_blas_argument *argument)
{
    switch (argument->kind) {
    case NH_BLAS_OPTION:
        return symbol->is_fortran ? "char" : "int";
    case NH_BLAS_INTEGER:
        return type_name(symbol, NH_I64);
    case NH_BLAS_REAL:
        return type_name(symbol, symbol->routine->result);
    default:
        return type_name(symbol, argument->array->dtype);
    }
}

/* "alpha=0.5" */
static nh_label argument_label(const nh_blas_symbol *symbol, const nh_blas_argument *argument)
{
    if (argument->kind == NH_BLAS_INTEGER)
        return nh_label_format("%s=%" PRId64, argument->name, argument->integer);
    if (argument->kind == NH_BLAS_REAL)
        return nh_label_format(
            "%s=%s", argument->name,
            nh_scalar_label(symbol->routine->result, (nh_scalar){argument->real}).text);
    if (argument->kind == NH_BLAS_OPTION && symbol->is_fortran)
        return nh_label_format("\"%c\"", argument->option->letter);
    return nh_label_format("%s", argument->name);
}

static nh_label argument_in_c(const nh_blas_symbol *symbol, const nh_blas_argument *argument)
{
    if (argument->kind != NH_BLAS_INTEGER && argument->kind != NH_BLAS_REAL)
        return argument_label(symbol, argument);
    const nh_label value = argument->kind == NH_BLAS_REAL
                               ? nh_repro_number(argument->real)
                               : nh_label_format("%" PRId64, argument->integer);
    if (!symbol->is_fortran)
        return value;
    return nh_label_format("&(%s){%s}", argument_type(symbol, argument), value.text);
}

static void describe(nh_repro *repro, const nh_blas_symbol *symbol,
                     const nh_blas_argument *arguments)
{
    const nh_blas_routine *routine = symbol->routine;
    const char *separator = "";
    repro->label = nh_label_format("%s(", symbol->name.text);
    repro->declaration = nh_label_format(
        "%s %s(", nh_blas_returns(routine) ? type_name(symbol, routine->result) : "void",
        symbol->name.text);
    for (const nh_blas_argument *it = arguments; it->kind != NH_BLAS_END; it++) {
        if (!is_passed(symbol, it))
            continue;
        const bool is_pointer = symbol->is_fortran || it->kind >= NH_BLAS_INPUT;
        nh_label_append(&repro->label, "%s%s", separator, argument_label(symbol, it).text);
        nh_label_append(&repro->declaration, "%s%s%s", separator, argument_type(symbol, it),
                        is_pointer ? " *" : "");
        separator = ", ";
    }
    for (int i = nh_blas_string_count(symbol, arguments); i > 0; i--)
        nh_label_append(&repro->declaration, ", size_t");
    nh_label_append(&repro->label, ")");
    nh_label_append(&repro->declaration, ")");
    if (!symbol->is_fortran && arguments->kind == NH_BLAS_OPTION)
        repro->constants = routine->kind == NH_BLAS_TRSM ? cblas_trsm_constants : cblas_constants;
}

static void print_call(FILE *out, const nh_blas_symbol *symbol, const nh_blas_argument *arguments)
{
    const char *separator = "";
    fprintf(out, "%s(", symbol->name.text);
    for (const nh_blas_argument *it = arguments; it->kind != NH_BLAS_END; it++) {
        if (is_passed(symbol, it)) {
            fprintf(out, "%s%s", separator, argument_in_c(symbol, it).text);
            separator = ", ";
        }
    }
    for (int i = nh_blas_string_count(symbol, arguments); i > 0; i--)
        fputs(", 1", out);
    const bool counts_from_1 = symbol->is_fortran && symbol->routine->kind == NH_BLAS_IAMAX;
    fputs(counts_from_1 ? ") - 1" : ")", out);
}

void nh_blas_transcribe(const nh_blas_job *job, const nh_blas_argument *arguments,
                        const nh_matrix *result)
{
    nh_library_call call = {.step = job->call, .result = result};
    for (const nh_blas_argument *it = arguments; it->kind != NH_BLAS_END; it++) {
        if (it->kind < NH_BLAS_INPUT)
            continue;
        call.names[call.array_count] = it->name;
        call.arrays[call.array_count++] = it->array;
        if (it->kind == NH_BLAS_OUTPUT)
            call.output = it->array;
    }
    if (job->symbol->routine->kind == NH_BLAS_TRSM)
        call.depends_on_rows = job->call->step->args.upper ? 1 : -1;
    if (!*job->repro->label.text)
        describe(job->repro, job->symbol, arguments);
    if (!nh_repro_begin_call(job->repro, &call))
        return;
    print_call(job->repro->functions, job->symbol, arguments);
    nh_repro_end_call(job->repro, &call);
}
