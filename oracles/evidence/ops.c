/* Which dtypes each op can give, found by asking its row. A campaign's table then tells a cell that
 * was not tested from one that cannot exist. */
#include "lib/case/sample.h"
#include "oracles/evidence/evidence.h"

/* The ways in which an op is tried, one bit each. */
enum { ON_VECTORS = 1, WITH_CONDITION = 2, WITH_DTYPE = 4, WAYS = 8 };

static nh_status add_operand(const nh_step **out, nh_program *program, nh_dtype dtype, int way,
                             nh_error *err)
{
    const nh_step draft = {
        .op = NH_OP_EMPTY,
        .args = {.shape = {way & ON_VECTORS ? 1 : 2, {2, 2}}, .dtype = dtype, .has_dtype = true}};
    return nh_program_add(out, program, &draft, err);
}

/* The op on operands of `dtype`, with numbers for its scales. */
static nh_status add_call(const nh_step **out, nh_program *program, nh_op op, nh_dtype dtype,
                          int way, nh_error *err)
{
    const nh_op_info *row = &nh_ops[op];
    if (row->sample) {
        const nh_sample_sizes sizes = {dtype, {4, 4, 4}, {2, {4, 4}}};
        NH_TRY(
            nh_sample_draw(program, row, &sizes, &(nh_random){(uint64_t)way}, program->arena, err));
        *out = program->steps[program->count - program->steps[program->count - 1]->result_count];
        return NH_OK;
    }
    nh_step draft = {.op = op, .args = {.shape = {1, {0}}, .dtype = dtype}};
    draft.args.has_dtype =
        nh_op_takes(row, NH_TAKES_DTYPE) && ((way & WITH_DTYPE) || (row->traits & NH_CASTS));
    const nh_dtype first = way & WITH_CONDITION ? NH_BOOL : dtype;
    if (!nh_op_takes(row, NH_TAKES_DIM) && !nh_op_takes(row, NH_TAKES_DIMS))
        draft.args.shape.rank = 0;
    int count = 0;
    for (const nh_parameter *parameter = row->parameters; parameter->name; parameter++) {
        if (nh_parameter_is_literal(parameter))
            NH_TRY(nh_program_add_literal(&draft.operands[count++], program, nh_integer_number(1),
                                          err));
        else if (nh_parameter_is_operand(parameter) && (!parameter->optional || count == 0)) {
            const nh_dtype own = parameter->kind == NH_TAKES_INDICES ? NH_I64
                                 : count                             ? dtype
                                                                     : first;
            NH_TRY(add_operand(&draft.operands[count++], program, own, way, err));
        }
    }
    return nh_program_add(out, program, &draft, err);
}

/* One bit for each. */
static unsigned dtypes_of(nh_op op)
{
    unsigned dtypes = 0;
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    for (int turn = 0; turn < WAYS * NH_DTYPE_COUNT; turn++) {
        const nh_dtype dtype = (nh_dtype)(turn / WAYS);
        nh_program program = {.arena = &arena};
        const nh_step *step = NULL;
        nh_error refusal;
        if (add_call(&step, &program, op, dtype, turn % WAYS, &refusal) == NH_OK)
            dtypes |= 1U << step->dtype;
        nh_arena_rewind(&arena, (nh_arena_mark){0});
    }
    nh_arena_clear(&arena);
    return dtypes;
}

json_t *nh_evidence_of_ops(void)
{
    json_t *ops = json_object();
    json_t *names = json_array();
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++)
        json_array_append_new(names, json_string(nh_dtypes[dtype].name));
    for (int op = 0; op < NH_OP_COUNT; op++) {
        const bool is_asked = nh_op_has_kernels(&nh_ops[op]);
        for (unsigned rest = is_asked ? dtypes_of((nh_op)op) : 0; rest; rest &= rest - 1)
            json_object_set_new(nh_json_child(ops, nh_ops[op].name),
                                nh_dtypes[__builtin_ctz(rest)].name, json_true());
    }
    return json_pack("{s:i, s:o, s:o}", "format", NH_EVIDENCE_FORMAT, "dtypes", names, "ops", ops);
}
