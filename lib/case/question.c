/* A question about a finished case, such as the y[0] of `run --why`. */
#include "lib/case/parser.h"

/* question = NAME { subscripts | view } */
static nh_status parse_question(const nh_step **out, nh_parser *parser)
{
    const nh_program *program = &parser->out->program;
    const int first_new = program->count;
    nh_value value;
    NH_TRY(nh_parse_expression(&value, parser));
    if (parser->lexer.token.type != NH_TOKEN_END)
        return nh_parser_unexpected(parser, "one name or element, such as y[0]");
    if (value.type != NH_VALUE_TENSOR)
        return nh_fail(parser->err, NH_BAD_VALUE, "it is %s, not a tensor", nh_value_noun(&value));
    for (int i = first_new; i < program->count; i++) {
        if (nh_step_op(program->steps[i])->form != NH_VIEW)
            return nh_fail(parser->err, NH_BAD_VALUE,
                           "it computes something new; give that a name in the case, and ask "
                           "about the name");
    }
    if (nh_shape_count(nh_step_shape(value.tensor)) == 0)
        return nh_fail(parser->err, NH_BAD_SHAPE, "it is %s, which has no elements",
                       nh_type_label(value.tensor->dtype, nh_step_shape(value.tensor)).text);
    *out = nh_program_step(parser->out, value.tensor);
    return NH_OK;
}

nh_status nh_case_ask(const nh_step **out, nh_case *parsed, const char *question, nh_error *err)
{
    nh_error refusal = {0};
    nh_parser parser = {nh_lexer_start(question), parsed,   &(nh_parse_options){0},
                        parsed->program.arena,    &refusal, .role = NH_ROLE_PROBED};
    const nh_status status = parse_question(out, &parser);
    if (status != NH_OK) /* a place in the question is no place in the case */
        nh_error_set(err, (nh_loc){0}, "--why '%.80s': %s", question, refusal.message);
    return status;
}
