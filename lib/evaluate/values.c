#include "lib/evaluate/values.h"

#include "lib/evaluate/estimated.h"
#include "lib/evaluate/evaluation.h"
#include "lib/evaluate/rounded.h"

nh_status nh_values_of(nh_tile *out, const nh_trace *trace, const nh_step *step,
                       const nh_layout *box, nh_error *err)
{
    const nh_step *owner = step;
    while (owner->is_hidden)
        owner = trace->program->steps[owner->index + 1];
    nh_domain domain = step->is_hidden ? nh_estimated_domain(trace, owner)
                                       : nh_rounded_domain(trace, step->is_inner ? step->first_inner
                                                                                 : step->index);
    if (nh_trace_record(trace, step)->has_result) {
        domain.first_step = step->index + 1;
        domain.takes_results = false;
    }
    nh_evaluator evaluator = {.domain = &domain};
    const nh_status status = nh_evaluate_box(out, &evaluator, step, box, trace->arena, err);
    nh_evaluator_clear(&evaluator);
    return status;
}

static nh_status read_line(nh_tile *out, const nh_trace *trace, const nh_tensor *from,
                           const nh_layout *line, nh_error *err)
{
    nh_block block = nh_block_at(line->offset);
    nh_block_push(&block, line->shape.dims[0], line->strides[0]);
    out->count = (int)line->shape.dims[0];
    NH_TRY(nh_doubles_new(&out->value, out->count, trace->arena, err));
    nh_block_load(out->value, &block, from->dtype, from->data);
    return NH_OK;
}

nh_status nh_read_terms(nh_tile out[2], nh_term_reader *reader, int64_t index, nh_error *err)
{
    const nh_step *step = reader->product;
    const nh_snapshot *known = nh_trace_record(reader->trace, step)->operands;
    nh_layout layouts[NH_MAX_OPERANDS] = {0};
    nh_walk walk;
    for (int k = 0; k < step->operand_count; k++)
        layouts[k] = known ? nh_layout_dense(&known[k].tensor.shape) : step->operands[k]->layout;
    nh_step_walk(&walk, step, layouts);
    for (int k = 0; k < 2; k++) {
        const nh_layout line = {{1, {walk.terms.count}},
                                {walk.terms.strides[k][0]},
                                layouts[k].offset + nh_loop_offset(&walk.elements, k, index)};
        if (line.offset != reader->offsets[k] && known)
            NH_TRY(read_line(&reader->factors[k], reader->trace, &known[k].tensor, &line, err));
        else if (line.offset != reader->offsets[k])
            NH_TRY(nh_values_of(&reader->factors[k], reader->trace, step->operands[k]->storage,
                                &line, err));
        reader->offsets[k] = line.offset;
        out[k] = reader->factors[k];
    }
    return NH_OK;
}

nh_status nh_operand_values(nh_tensor *out, const nh_trace *trace, const nh_step *reader, int k,
                            nh_error *err)
{
    const nh_snapshot *known = nh_trace_record(trace, reader)->operands;
    const nh_step *storage = reader->operands[k]->storage;
    *out = known ? known[k].tensor : (nh_tensor){NH_F64, *nh_step_shape(storage), NULL};
    if (!known && nh_step_element_count(storage) > 0) {
        nh_tile computed;
        NH_TRY(nh_values_of(&computed, trace, storage, &storage->layout, err));
        out->data = computed.value;
    }
    return NH_OK;
}
