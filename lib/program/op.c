#include "lib/program/op.h"

nh_op nh_op_of_symbol(nh_word symbol)
{
    int op = 0;
    while (op < NH_OP_COUNT && !(nh_ops[op].symbol && nh_word_is(symbol, nh_ops[op].symbol)))
        op++;
    return (nh_op)op;
}

bool nh_op_takes(const nh_op_info *op, nh_parameter_kind kind)
{
    for (const nh_parameter *it = op->parameters; it && it->name; it++) {
        if (it->kind == kind)
            return true;
    }
    return false;
}
