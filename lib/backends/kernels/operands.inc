/* Operands and results in each working type; tasks.h explains NUMBER, WORKING and NAME. */

NH_PORTABLE NUMBER NAME(load)(const nh_kernel *kernel, int k, int64_t at)
{
    if (kernel->stored[k] == WORKING && kernel->converted[k] == WORKING)
        return ((const NUMBER *)kernel->operands[k])[at];
    if (nh_is_float(WORKING))
        return (NUMBER)load_float(kernel, k, at);
    return (NUMBER)load_integer(kernel, k, at);
}

NH_PORTABLE void NAME(store)(const nh_kernel *kernel, int64_t at, NUMBER value)
{
    if (nh_is_float(WORKING))
        store_float(kernel, at, (double)value);
    else
        store_integer(kernel, at, (int64_t)value);
}

/* What operand k gives to an element of the result; 0 if there is no such operand. */
NH_PORTABLE NUMBER NAME(operand_of)(const nh_kernel *kernel, int k, int64_t element)
{
    if (k >= kernel->operand_count)
        return 0;
    return NAME(load)(kernel, k, offset_after(&kernel->walk.elements, k, element));
}

NH_PORTABLE NUMBER NAME(term_of)(const nh_row *row, int64_t term)
{
    return NAME(load)(row->kernel, row->operand, place_in(row, term));
}

NH_PORTABLE NUMBER NAME(entry_of)(const nh_sheet *sheet, int64_t row, int64_t column)
{
    const nh_plane *plane = sheet->plane;
    return NAME(load)(sheet->kernel, sheet->operand,
                      sheet->origin + row * plane->row_stride + column * plane->column_stride);
}
