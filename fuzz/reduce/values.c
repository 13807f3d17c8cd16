/* Plainer values: 0, 1, -1, 2, or failing those a single digit. */
#include <math.h>
#include <stdlib.h>

#include "fuzz/programs/inputs.h"
#include "fuzz/programs/values.h"
#include "fuzz/reduce/passes.h"
#include "lib/program/rewrite.h"

static const double plain_values[] = {0, 1, -1, 2};

/* A plainness is an index into plain_values, or one of these. */
enum { PLAIN_IN_BULK = 2, ONE_DIGIT = NH_COUNT(plain_values), NOT_PLAIN };

/* A shorter list reads as well as full(...). A longer one would take minutes to send. */
enum { LEAST_FILLED = 5, MOST_LISTED = 1 << 23 };

typedef struct {
    int step;
    int64_t first, end;
    int plainness;
    bool has_changed;
} simplification;

static bool is_generated(const nh_step *step)
{
    return nh_step_op(step)->typed && !nh_step_is_typed_in(step) && !nh_step_is_loaded(step);
}

nh_status nh_list_input(nh_step *draft, const nh_step *original, nh_program *program, void *context,
                        nh_error *err)
{
    const int64_t count = nh_step_element_count(original);
    if (!nh_step_is_loaded(original) &&
        !(context && is_generated(original) && count <= MOST_LISTED))
        return NH_OK;
    nh_number *numbers = NULL;
    NH_TRY(NH_NEW(numbers, count, program->arena, err));
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (nh_number){
            original->dtype,
            nh_convert(original->dtype, nh_step_op(original)->typed(original, i)).value};
    draft->op = NH_OP_TENSOR;
    draft->args =
        (nh_args){.shape = *nh_step_shape(original), .dtype = original->dtype, .numbers = numbers};
    return NH_OK;
}

static nh_number made_plain(nh_number number, int plainness)
{
    const double value = nh_scalar_real(number.dtype, number.value);
    const double plain = plainness == ONE_DIGIT ? strtod(nh_label_format("%.0e", value).text, NULL)
                                                : plain_values[plainness];
    const nh_flagged converted = nh_convert(number.dtype, nh_real_number(plain));
    return converted.flags ? number : (nh_number){number.dtype, converted.value};
}

static int plainness_of(nh_number number)
{
    const double value = nh_scalar_real(number.dtype, number.value);
    for (int rank = 0; rank < ONE_DIGIT; rank++) {
        if (value == plain_values[rank] && !(value == 0 && signbit(value)))
            return rank;
    }
    return NOT_PLAIN;
}

static nh_number simplify_number(simplification *change, nh_number number)
{
    if (plainness_of(number) <= change->plainness)
        return number;
    const nh_number plain = made_plain(number, change->plainness);
    const bool is_plainer = change->plainness == ONE_DIGIT
                                ? islessgreater(nh_scalar_exact(plain.dtype, plain.value),
                                                nh_scalar_exact(number.dtype, number.value))
                                : plainness_of(plain) == change->plainness;
    change->has_changed |= is_plainer;
    return is_plainer ? plain : number;
}

static nh_status simplify(nh_step *draft, const nh_step *original, nh_program *program,
                          void *context, nh_error *err)
{
    simplification *change = context;
    if (original->index != change->step)
        return NH_OK;
    if (!nh_step_is_listed(original)) {
        draft->args.number = simplify_number(change, original->args.number);
        return change->has_changed ? NH_OK : NH_BAD_VALUE;
    }
    nh_number *numbers = NULL;
    const int64_t count = nh_step_element_count(original);
    NH_TRY(NH_NEW(numbers, count, program->arena, err));
    draft->args.numbers = memcpy(numbers, original->args.numbers, (size_t)count * sizeof *numbers);
    for (int64_t i = change->first; i < change->end; i++)
        numbers[i] = simplify_number(change, numbers[i]);
    return change->has_changed ? NH_OK : NH_BAD_VALUE;
}

static bool try_edit(nh_reducer *self, nh_edit *edit, void *context)
{
    nh_program candidate;
    return nh_reducer_goes_on(self) &&
           nh_reducer_offer(self,
                            nh_program_rewrite(&candidate, &self->best, edit, context,
                                               &self->scratch, &self->refusal),
                            &candidate);
}

/* Makes a block of elements plain, or failing that each half of it. */
static bool simplify_block(nh_reducer *self, int step, int64_t first, int64_t end)
{
    const bool is_single = end - first == 1;
    for (int plainness = 0; plainness < (is_single ? NOT_PLAIN : PLAIN_IN_BULK); plainness++) {
        simplification change = {step, first, end, plainness, false};
        if (try_edit(self, simplify, &change))
            return true;
        if (!is_single && !change.has_changed)
            return false;
    }
    if (is_single)
        return false;
    const int64_t middle = first + (end - first) / 2;
    const bool has_changed = simplify_block(self, step, first, middle);
    return simplify_block(self, step, middle, end) || has_changed;
}

bool nh_simplify_values(nh_reducer *self)
{
    bool has_changed = false;
    for (int i = 0; i < self->best.count; i++) {
        const nh_step *step = self->best.steps[i];
        if (step->is_inner || nh_step_element_count(step) == 0)
            continue;
        if (nh_step_is_listed(step))
            has_changed |= simplify_block(self, i, 0, nh_step_element_count(step));
        else if (nh_step_has(step, NH_CONSTANT))
            has_changed |= simplify_block(self, i, 0, 1);
    }
    return has_changed;
}

typedef struct {
    int step;
    nh_number number;
} filling;

static nh_status fill(nh_step *draft, const nh_step *original, nh_program *program, void *context,
                      nh_error *err)
{
    const filling *change = context;
    (void)program;
    (void)err;
    if (original->index == change->step)
        *draft = (nh_step){.op = NH_OP_FULL,
                           .args = {.shape = *nh_step_shape(original),
                                    .dtype = original->dtype,
                                    .has_dtype = true,
                                    .number = change->number}};
    return NH_OK;
}

/* Any input whose values do not matter, or are all the same, becomes full(...). */
bool nh_fill_inputs(nh_reducer *self)
{
    bool has_filled = false;
    for (int i = 0; i < self->best.count; i++) {
        const nh_step *step = self->best.steps[i];
        if (step->is_inner || (!nh_step_is_listed(step) && !is_generated(step)) ||
            nh_step_element_count(step) < LEAST_FILLED)
            continue;
        const nh_number first = nh_step_op(step)->typed(step, 0);
        has_filled |= try_edit(self, fill, &(filling){i, nh_integer_number(0)}) ||
                      try_edit(self, fill, &(filling){i, nh_integer_number(1)}) ||
                      try_edit(self, fill, &(filling){i, first});
    }
    return has_filled;
}

enum { LEAST_SPARSE = 16, MOST_EXCEPTIONS = 8, ELEMENTS_PER_EXCEPTION = 8 };

/* A listed input as full(...), and a write for each element that differs. */
typedef struct {
    filling usual;
    const nh_step *input;
    int64_t exceptions[MOST_EXCEPTIONS];
    int exception_count;
    bool is_due; /* the full(...) is the new program's last step */
} sparse_form;

static bool is_same_number(nh_number a, nh_number b)
{
    return a.dtype == b.dtype && a.value.integer == b.value.integer;
}

/* Boyer and Moore's vote finds the value that most elements have, if there is one. */
static bool find_sparse_form(sparse_form *out, const nh_step *input)
{
    const nh_number *numbers = input->args.numbers;
    const int64_t count = nh_step_element_count(input);
    *out = (sparse_form){.usual.step = input->index, .input = input};
    for (int64_t i = 0, lead = 0; i < count; i++) {
        if (lead == 0)
            out->usual.number = numbers[i];
        lead += is_same_number(numbers[i], out->usual.number) ? 1 : -1;
    }
    for (int64_t i = 0; i < count; i++) {
        if (is_same_number(numbers[i], out->usual.number))
            continue;
        if (out->exception_count == MOST_EXCEPTIONS)
            return false;
        out->exceptions[out->exception_count++] = i;
    }
    return count >= LEAST_SPARSE && count / ELEMENTS_PER_EXCEPTION >= out->exception_count;
}

static nh_status write_element(nh_program *program, const nh_step *tensor, int64_t index,
                               nh_number value, nh_error *err)
{
    const nh_shape at = nh_shape_coordinates(nh_step_shape(tensor), index);
    const nh_step *literal = NULL;
    nh_subscript *positions = NULL;
    NH_TRY(NH_NEW(positions, at.rank, program->arena, err));
    for (int axis = 0; axis < at.rank; axis++)
        positions[axis] = (nh_subscript){NH_POSITION, .start = at.dims[axis]};
    NH_TRY(nh_program_add_literal(&literal, program, nh_as_typed(value), err));
    return nh_add_write(program, tensor, positions, at.rank, literal, err);
}

static nh_status make_sparse(nh_step *draft, const nh_step *original, nh_program *program,
                             void *context, nh_error *err)
{
    sparse_form *form = context;
    const nh_step *full = form->is_due ? program->steps[program->count - 1] : NULL;
    for (int i = 0; full && i < form->exception_count; i++)
        NH_TRY(write_element(program, full, form->exceptions[i],
                             form->input->args.numbers[form->exceptions[i]], err));
    form->is_due = original->index == form->usual.step;
    return fill(draft, original, program, &form->usual, err);
}

/* From the last step back, since the writes move those after them. */
void nh_shorten_lists(nh_reducer *self)
{
    for (int i = self->best.count - 1; i >= 0; i--) {
        const nh_step *step = self->best.steps[i];
        sparse_form form;
        if (!step->is_inner && nh_step_is_listed(step) && find_sparse_form(&form, step))
            try_edit(self, make_sparse, &form);
    }
}
