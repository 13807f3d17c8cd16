/* The arguments of a call that become its step's attributes. */
#include "lib/case/call.h"

static nh_status take_number(nh_number *out, nh_parser *parser, nh_parameter_kind kind,
                             const nh_value *value)
{
    int64_t integer = 0;
    bool flag = false;
    if (kind == NH_TAKES_INTEGER || kind == NH_TAKES_INTEGERS)
        NH_TRY(nh_value_integer(&integer, parser, value));
    if (kind == NH_TAKES_FLAG || kind == NH_TAKES_FLAGS)
        NH_TRY(nh_value_flag(&flag, parser, value));
    return nh_value_number(out, parser, value);
}

static nh_status take_numbers(nh_attribute *out, nh_parser *parser, nh_parameter_kind kind,
                              const nh_value *value)
{
    nh_number *numbers = NULL;
    out->is_list = value->type == NH_VALUE_LIST &&
                   (kind == NH_TAKES_INTEGERS || kind == NH_TAKES_REALS || kind == NH_TAKES_FLAGS);
    out->count = out->is_list ? value->list.count : 1;
    NH_TRY(NH_NEW(numbers, out->count, parser->arena, parser->err));
    out->numbers = numbers;
    for (int i = 0; i < out->count; i++)
        NH_TRY(
            take_number(&numbers[i], parser, kind, out->is_list ? &value->list.items[i] : value));
    return NH_OK;
}

static nh_status take_text(nh_attribute *out, nh_parser *parser, const nh_parameter *parameter,
                           const nh_value *value)
{
    nh_label choices = {""};
    out->text = value->type == NH_VALUE_STRING ? value->string : NULL;
    for (const char *at = parameter->words; at && *at; at += *at == ' ') {
        const nh_word word = {at, strcspn(at, " ")};
        if (out->text && nh_word_is(word, out->text))
            return NH_OK;
        at += word.length;
        nh_label_append(&choices, "%s\"%s\"",
                        !*choices.text ? ""
                        : *at          ? ", "
                                       : " or ",
                        nh_word_label(word).text);
    }
    if (out->text && !parameter->words)
        return NH_OK;
    return nh_fail_at(parser->err, NH_BAD_VALUE, value->loc, "%s must be %s, not %s",
                      parameter->name, parameter->words ? choices.text : "a string",
                      nh_value_label(value).text);
}

nh_status nh_take_attribute(nh_step *draft, nh_parser *parser, const nh_parameter *parameter,
                            const nh_value *value)
{
    nh_attribute *all = (nh_attribute *)draft->args.attributes;
    if (!all)
        NH_TRY(NH_NEW(all, NH_MAX_PARAMETERS, parser->arena, parser->err));
    draft->args.attributes = all;
    nh_attribute *own = &all[parameter - nh_step_op(draft)->parameters];
    own->is_given = true;
    if (!nh_parameter_is_attribute(parameter))
        return NH_OK;
    if (parameter->kind == NH_TAKES_TEXT || (parameter->words && value->type == NH_VALUE_STRING))
        return take_text(own, parser, parameter, value);
    return take_numbers(own, parser, parameter->kind, value);
}
