/* A program as case text. Inputs are named x1, x2 and results y3, y4, by step. A single statement
 * keeps the names that its case gave. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/base/put.h"
#include "lib/case/formula.h"
#include "lib/files/tensor_file.h"

typedef struct {
    nh_buffer *buffer;
    nh_notation notation;
    const int *numbers; /* by step; NULL in a single statement */
    const char *file;   /* for large inputs, or NULL */
    int *room;          /* in a single statement: for how many more steps, or -1 after a failure */
} printer;

/* A larger input is hard to read as text, and slow to parse. */
enum { MOST_LISTED = 256 };

/* The fuzzer prints every program that it runs, so the common forms do without printf. */
static inline void put(const printer *out, const char *text)
{
    nh_put_text(out->buffer, text);
}

static inline void put_if(const printer *out, bool is_wanted, const char *text)
{
    if (is_wanted)
        put(out, text);
}

static void put_integer(const printer *out, int64_t value)
{
    nh_put_integer(out->buffer, value);
}

static void put_shape(const printer *out, const nh_shape *shape)
{
    put(out, "[");
    for (int axis = 0; axis < shape->rank; axis++) {
        put_if(out, axis > 0, ", ");
        put_integer(out, shape->dims[axis]);
    }
    put(out, "]");
}

/* With `needs_point`, a float is spelt so that it cannot be read as an integer. */
static void put_number(const printer *out, nh_number number, bool needs_point)
{
    const bool is_float = nh_is_float(number.dtype);
    if (!is_float && number.dtype != NH_BOOL && !nh_exceeds_i64(number.dtype)) {
        put_integer(out, number.value.integer);
    } else if (is_float && isnan(number.value.real)) {
        put(out, signbit(number.value.real) ? "-nan" : "nan");
    } else if (is_float && out->notation == NH_HEXADECIMAL) {
        nh_put_hexadecimal(out->buffer, number.value.real);
    } else {
        const nh_label label = nh_scalar_label(number.dtype, number.value);
        put(out, label.text);
        put_if(out, needs_point && is_float && !strpbrk(label.text, ".en"), ".0");
    }
}

/* `dtype` is what the number will be converted to: it decides how many digits are needed. A number
 * that the conversion would lose is an event, so it is kept as it was typed. */
static void print_number(const printer *out, nh_number number, nh_dtype dtype)
{
    const nh_flagged stored = nh_convert(dtype, number);
    put_number(out, stored.flags ? number : (nh_number){dtype, stored.value}, false);
}

/* Here the spelling decides the dtype. */
static void print_literal(const printer *out, nh_number number)
{
    put_number(out, number, true);
}

/* With all of an f64's digits: input() rounds its ends inward, not to nearest. */
static nh_number as_typed(nh_number number)
{
    return nh_is_float(number.dtype) ? nh_real_number(number.value.real) : number;
}

/* An operator between two literals would be folded, and -2 ** x is not (-2) ** x. */
static bool is_infix(const nh_step *step)
{
    if (!nh_step_op(step)->symbol || step->args.has_dtype)
        return false;
    return !nh_step_is_literal(step->operands[0]) ||
           (!nh_step_is_literal(step->operands[1]) && !nh_step_has(step, NH_RAISES));
}

typedef enum {
    COMPARISON,
    EITHER,
    EXCLUSIVE,
    BOTH,
    SHIFT,
    SUM,
    PRODUCT,
    SIGN,
    POWER,
    ATOM
} precedence;

static precedence precedence_of(const printer *out, const nh_step *step)
{
    if (step->op == NH_OP_NEG && !out->numbers)
        return SIGN;
    if (!is_infix(step))
        return ATOM;
    if (nh_step_has(step, NH_RAISES))
        return POWER;
    const char symbol = *nh_step_op(step)->symbol;
    if (nh_step_has(step, NH_COMPARES))
        return COMPARISON;
    if (strchr("|^&<>", symbol))
        return symbol == '|' ? EITHER : symbol == '^' ? EXCLUSIVE : symbol == '&' ? BOTH : SHIFT;
    return strchr("+-", symbol) ? SUM : PRODUCT;
}

static void print_value(const printer *out, const nh_step *step);

static void print_spelt_out(const printer *out, const nh_step *step, precedence least)
{
    if (*out->room <= 0 || nh_step_is_loaded(step) ||
        (nh_step_is_listed(step) && nh_step_element_count(step) > MOST_LISTED)) {
        *out->room = -1;
        return;
    }
    --*out->room;
    const bool needs_brackets = precedence_of(out, step) < least;
    put_if(out, needs_brackets, "(");
    print_value(out, step);
    put_if(out, needs_brackets, ")");
}

static void print_numbered(const printer *out, const nh_step *step)
{
    put(out, nh_op_computes(nh_step_op(step->storage)) ? "y" : "x");
    put_integer(out, out->numbers[step->index]);
}

/* `least` is how tightly the operand must bind to stand without brackets. */
static void print_bound(const printer *out, const nh_step *step, precedence least)
{
    if (nh_step_is_literal(step))
        print_literal(out, step->args.number);
    else if (out->numbers)
        print_numbered(out, step);
    else if (step->is_named)
        put(out, step->name);
    else
        print_spelt_out(out, step, least);
}

static void print_operand(const printer *out, const nh_step *step)
{
    print_bound(out, step, COMPARISON);
}

static void print_elements(const printer *out, const nh_step *step, int axis, int64_t *next)
{
    const nh_shape *shape = nh_step_shape(step);
    if (axis == shape->rank) {
        print_number(out, nh_step_op(step)->typed(step, (*next)++), step->dtype);
        return;
    }
    const bool breaks = out->numbers && out->notation == NH_DECIMAL && axis + 1 < shape->rank &&
                        nh_shape_count(shape) > 12;
    put(out, "[");
    for (int64_t i = 0; i < shape->dims[axis]; i++) {
        put_if(out, i > 0, breaks ? ",\n    " : ", ");
        print_elements(out, step, axis + 1, next);
    }
    put(out, "]");
}

/* A file holds values as stored, so a typed number that its dtype would lose stays in the text. */
static bool goes_to_file(const printer *out, const nh_step *step)
{
    const int64_t count = nh_step_element_count(step);
    if (!out->file || (!nh_step_is_listed(step) && !nh_step_is_loaded(step)) ||
        count <= MOST_LISTED || !nh_fills_bytes(step->dtype, nh_step_shape(step)))
        return false;
    for (int64_t i = 0; nh_step_is_listed(step) && i < count; i++) {
        if (nh_convert(step->dtype, step->args.numbers[i]).flags)
            return false;
    }
    return true;
}

static void print_input(const printer *out, const nh_step *step)
{
    const bool is_listed = nh_step_is_listed(step) || nh_step_is_loaded(step);
    int64_t next = 0;
    if (is_listed && nh_step_element_count(step) > 0) {
        put(out, "tensor(");
        print_elements(out, step, 0, &next);
    } else if (step->op == NH_OP_ARANGE) {
        nh_put_format(out->buffer, "arange(%" PRId64, nh_step_element_count(step));
    } else {
        put(out, is_listed ? "zeros" : nh_step_op(step)->name);
        put(out, "(");
        put_shape(out, nh_step_shape(step));
    }
    if (nh_step_is_filled(step)) {
        put(out, ", ");
        print_number(out, step->args.number, step->dtype);
    }
    put(out, ", ");
    put(out, nh_dtypes[step->dtype].name);
    if (nh_step_has_range(step)) {
        put(out, ", low=");
        print_literal(out, as_typed(step->args.number));
        put(out, ", high=");
        print_literal(out, as_typed(step->args.high));
    }
    if (nh_step_has(step, NH_SEEDED)) {
        put(out, ", seed=");
        put_integer(out, (int64_t)step->args.seed);
    }
    put(out, ")");
}

static void print_subscript(const printer *out, const nh_subscript *subscript)
{
    if (subscript->kind == NH_NEW_AXIS || subscript->kind == NH_ELLIPSIS) {
        put(out, subscript->kind == NH_NEW_AXIS ? "None" : "...");
        return;
    }
    if (subscript->kind == NH_POSITION || subscript->has_start)
        put_integer(out, subscript->start);
    if (subscript->kind == NH_POSITION)
        return;
    put(out, ":");
    if (subscript->has_stop)
        put_integer(out, subscript->stop);
    if (subscript->step != 1) {
        put(out, ":");
        put_integer(out, subscript->step);
    }
}

static void print_index(const printer *out, const nh_step *step)
{
    print_bound(out, step->operands[0], ATOM);
    for (int i = 0; i < step->args.subscript_count; i++) {
        put(out, i ? ", " : "[");
        print_subscript(out, &step->args.subscripts[i]);
    }
    put(out, "]");
}

/* A text is one of its parameter's words or an equation, so it holds no quote. */
static void print_attribute(const printer *out, const nh_attribute *attribute)
{
    if (attribute->text)
        nh_put_format(out->buffer, "\"%s\"", attribute->text);
    put_if(out, attribute->is_list, "[");
    for (int i = 0; i < attribute->count; i++) {
        put_if(out, i > 0, ", ");
        print_literal(out, attribute->numbers[i]);
    }
    put_if(out, attribute->is_list, "]");
}

static void print_list(const printer *out, const nh_step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        put(out, k ? ", " : "[");
        print_operand(out, step->operands[k]);
    }
    put(out, "]");
}

static void print_setting(const printer *out, const nh_parameter *parameter, const nh_args *args)
{
    const nh_parameter_kind kind = parameter->kind;
    const bool has_dims = (kind == NH_TAKES_DIM || kind == NH_TAKES_DIMS) && args->shape.rank > 0;
    if (kind == NH_TAKES_NUMBER && args->has_number) {
        nh_put_format(out->buffer, ", %s=", parameter->name);
        print_literal(out, args->number);
    } else if (kind == NH_TAKES_SHAPE) {
        put(out, ", ");
        put_shape(out, &args->shape);
    } else if (kind == NH_TAKES_UPPER)
        put(out, args->upper ? ", upper=True" : ", upper=False");
    else if (has_dims && args->shape.rank == 1)
        nh_put_format(out->buffer, ", dim=%" PRId64, args->shape.dims[0]);
    else if (has_dims)
        nh_put_format(out->buffer, ", dim=%s", nh_shape_label(&args->shape).text);
    else if (kind == NH_TAKES_DTYPE && !parameter->optional)
        nh_put_format(out->buffer, ", %s", nh_dtypes[args->dtype].name);
    else if (kind == NH_TAKES_DTYPE && args->has_dtype)
        nh_put_format(out->buffer, ", %s=%s", parameter->name, nh_dtypes[args->dtype].name);
    else if ((kind == NH_TAKES_KEEPDIM && args->keepdim) ||
             (kind == NH_TAKES_SATURATE && args->saturate))
        nh_put_format(out->buffer, ", %s=True", parameter->name);
}

static void start_argument(const printer *out, const nh_step *step, const nh_parameter *parameter,
                           bool is_positional)
{
    put_if(out, parameter != nh_step_op(step)->parameters, ", ");
    put_if(out, !is_positional, parameter->name);
    put_if(out, !is_positional, "=");
}

static void print_call(const printer *out, const nh_step *step)
{
    const nh_op_info *op = nh_step_op(step);
    int k = 0;
    put(out, op->name);
    put(out, "(");
    for (const nh_parameter *parameter = op->parameters; parameter->name; parameter++) {
        if (parameter->kind == NH_TAKES_TENSORS) {
            print_list(out, step);
        } else if (nh_parameter_is_operand(parameter)) {
            if (k == step->operand_count || nh_operand_parameter(step, k) != parameter)
                continue;
            start_argument(out, step, parameter, nh_operand_is_positional(step, k));
            print_operand(out, step->operands[k++]);
        } else if (!nh_parameter_is_attribute(parameter)) {
            print_setting(out, parameter, &step->args);
        } else if (nh_step_attribute(step, parameter->name)->is_given) {
            start_argument(out, step, parameter, parameter == op->parameters);
            print_attribute(out, nh_step_attribute(step, parameter->name));
        }
    }
    put(out, ")");
}

static bool is_transposition(const nh_step *step)
{
    return step->op == NH_OP_PERMUTE && step->args.shape.rank == 2 && step->args.shape.dims[0] == 1;
}

static void print_fused(const printer *out, const nh_step *step)
{
    const nh_formula *formula = step->args.formula;
    nh_put_format(out->buffer, "fused(\"%s\", \"", formula->name);
    nh_formula_print(out->buffer, formula->text);
    put(out, "\"");
    for (int k = 0; k < formula->parameter_count; k++) {
        nh_put_format(out->buffer, ", %s=", formula->parameters[k]);
        print_operand(out, nh_step_argument(step, k));
    }
    put(out, ")");
}

static void print_value(const printer *out, const nh_step *step)
{
    const precedence own = precedence_of(out, step);
    if (out->numbers && goes_to_file(out, step)) {
        nh_put_format(out->buffer, "load(\"%s\", \"x%d\")", out->file, out->numbers[step->index]);
    } else if (nh_step_op(step)->form == NH_INPUT) {
        print_input(out, step);
    } else if (nh_step_is_subscript(step)) {
        print_index(out, step);
    } else if (!out->numbers && is_transposition(step)) {
        print_bound(out, step->operands[0], ATOM);
        put(out, ".T");
    } else if (step->args.formula) {
        print_fused(out, step);
    } else if (own == SIGN) {
        put(out, "-");
        print_bound(out, step->operands[0], POWER);
    } else if (own != ATOM) {
        /* Python needs no brackets in (a * b) @ c, but its readers do. */
        const bool chains =
            own > COMPARISON && own <= PRODUCT &&
            nh_step_multiplies_matrices(step) == nh_step_multiplies_matrices(step->operands[0]);
        print_bound(out, step->operands[0], chains ? own : own + 1);
        put(out, " ");
        put(out, nh_step_op(step)->symbol);
        put(out, " ");
        print_bound(out, step->operands[1], own + 1);
    } else {
        print_call(out, step);
    }
    if (step->result_count > 1 && !out->numbers)
        nh_put_format(out->buffer, "[%d]", step->args.result);
}

enum { UNPRINTED = -1 };

static void print_write(const printer *out, const nh_step *step)
{
    const nh_step *source = step->operands[0];
    const bool is_inline = out->numbers
                               ? out->numbers[step->target->index] == UNPRINTED
                               : !step->target->is_named && nh_step_is_subscript(step->target);
    if (is_inline)
        print_index(out, step->target);
    else
        print_operand(out, step->target);
    if (step->args.compound)
        nh_put_format(out->buffer, " %s= ", nh_step_op(source)->symbol);
    else
        put(out, is_inline ? " = " : "[...] = ");
    print_operand(out, step->args.compound ? source->operands[1] : source);
}

/* A step gets no line of its own if it is a literal or a list, no part of the program, or spelt
 * inside a write: the arithmetic of x += y, and the view in x[0] = 1. */
static void decide_line(int *numbers, const nh_step *step)
{
    const int i = step->index;
    if (nh_step_is_literal(step) || nh_step_op(step)->form == NH_OBSERVE || nh_step_is_list(step) ||
        step->role > NH_ROLE_PRINTED || step->is_inner)
        numbers[i] = UNPRINTED;
    if (step->is_inner)
        return;
    if (step->target && step->args.compound)
        numbers[step->operands[0]->index] = UNPRINTED;
    if (step->target && numbers[step->target->index] == 0)
        numbers[step->target->index] = nh_step_is_subscript(step->target) ? UNPRINTED : 1;
    const bool is_printed = numbers[i] != UNPRINTED || nh_step_op(step)->form == NH_VIEW;
    for (int k = is_printed ? 0 : 1; k < step->operand_count; k++) {
        if (!(step->target && step->args.compound))
            numbers[step->operands[k]->index] = 1;
    }
}

/* From the end, since a step's readers decide whether it needs a name. */
static void number_steps(int *numbers, const nh_program *program)
{
    for (int i = program->count - 1; i >= 0; i--)
        decide_line(numbers, program->steps[i]);
    int next = 1;
    for (int i = 0; i < program->count; i++) {
        if (numbers[i] != UNPRINTED && !program->steps[i]->target)
            numbers[i] = next++;
    }
}

static void print_steps(const printer *out, const nh_program *program)
{
    for (int i = 0; i < program->count; i++) {
        const nh_step *step = program->steps[i];
        if (out->numbers[i] == UNPRINTED || step->args.result > 0)
            continue;
        if (step->target) {
            print_write(out, step);
        } else {
            for (int result = 0; result < step->result_count; result++) {
                put_if(out, result > 0, ", ");
                print_operand(out, program->steps[i + result]);
            }
            put(out, " = ");
            print_value(out, step);
        }
        put(out, "\n");
    }
}

static nh_status write_text(const char **out, printer *self, const nh_program *program,
                            nh_arena *arena, nh_error *err)
{
    int *numbers = NULL;
    NH_TRY(NH_NEW(numbers, program->count, arena, err));
    number_steps(numbers, program);
    nh_buffer buffer = {0};
    self->numbers = numbers;
    self->buffer = &buffer;
    print_steps(self, program);
    self->buffer = NULL;
    char *text = nh_buffer_finish(&buffer);
    if (!text)
        return nh_fail_memory(err);
    *out = text;
    return nh_arena_adopt(arena, text, free, err);
}

nh_status nh_program_text(const char **out, const nh_program *program, nh_notation notation,
                          nh_arena *arena, nh_error *err)
{
    return write_text(out, &(printer){.notation = notation}, program, arena, err);
}

bool nh_step_text(nh_label *out, const nh_step *step)
{
    /* Each step takes a few characters, so no more than this could fit. */
    int room = sizeof out->text / 2;
    nh_buffer buffer = {0};
    const printer self = {&buffer, NH_DECIMAL, .room = &room};
    if (step->target) {
        print_write(&self, step);
    } else {
        if (step->is_named)
            nh_put_format(&buffer, "%s = ", step->name);
        print_spelt_out(&self, step, COMPARISON);
    }
    char *text = nh_buffer_finish(&buffer);
    const bool is_whole = text && room >= 0 && strlen(text) + 2 < sizeof out->text;
    *out = nh_label_format("%s", text ? text : "");
    free(text);
    return is_whole;
}

static nh_status stored_values(nh_tensor *out, const nh_step *step, nh_arena *arena, nh_error *err)
{
    *out = (nh_tensor){step->dtype, *nh_step_shape(step), step->args.data};
    if (nh_step_is_loaded(step))
        return NH_OK;
    nh_array array;
    NH_TRY(nh_array_new(&array, step->dtype, &out->shape, arena, err));
    for (int64_t i = 0; i < nh_step_element_count(step); i++)
        nh_scalar_store(step->dtype, array.data, i,
                        nh_convert(step->dtype, step->args.numbers[i]).value);
    out->data = array.data;
    return NH_OK;
}

nh_status nh_program_export(nh_export *out, const nh_program *program, const char *file,
                            nh_arena *arena, nh_error *err)
{
    printer self = {.notation = NH_DECIMAL, .file = file};
    *out = (nh_export){0};
    NH_TRY(write_text(&out->text, &self, program, arena, err));
    for (int i = 0; i < program->count; i++) {
        if (self.numbers[i] == UNPRINTED || !goes_to_file(&self, program->steps[i]))
            continue;
        NH_TRY(NH_GROW(out->tensors, out->tensor_count, arena, err));
        nh_named_tensor *named = &out->tensors[out->tensor_count++];
        const nh_label name = nh_label_format("x%d", self.numbers[i]);
        named->name = nh_arena_string(arena, name.text, strlen(name.text), err);
        if (!named->name)
            return NH_NO_MEMORY;
        NH_TRY(stored_values(&named->tensor, program->steps[i], arena, err));
    }
    return NH_OK;
}
