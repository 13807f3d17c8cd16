/* Copies by windows and by indices. The bits of an element stay as they are, in every build. */
#ifndef NH_BACKENDS_KERNELS_GATHERS_H
#define NH_BACKENDS_KERNELS_GATHERS_H

#include "lib/backends/kernels/memory.h"

/* Whether operand k covers the element, and if so at which of its places. */
NH_PORTABLE bool find_covered(int64_t *place, const nh_kernel *kernel, int k, int64_t element)
{
    const nh_loop *loop = &kernel->walk.elements;
    const nh_cover *cover = &kernel->covers[k];
    *place = 0;
    for (int axis = loop->rank - 1; axis >= 0; element /= loop->dims[axis--]) {
        const int64_t at = element % loop->dims[axis];
        if (at < cover->first[axis] || at >= cover->end[axis])
            return false;
        *place += (at - cover->first[axis]) * loop->strides[k][axis];
    }
    return true;
}

NH_PORTABLE void run_gather(const nh_kernel *kernel, int64_t element)
{
    int k = 0;
    int64_t place = 0;
    while (!find_covered(&place, kernel, k, element))
        k++;
    if (kernel->has_indices)
        place += kernel->index_stride *
                 load_integer(kernel, 1, offset_after(&kernel->walk.elements, 1, element));
    const nh_dtype stored = kernel->stored[k];
    const int size = kernel->element_size;
    if (stored == kernel->dtype)
        memcpy((char *)kernel->result + element * size,
               (const char *)kernel->operands[k] + place * size, (size_t)size);
    else if (nh_is_float(stored))
        store_float(kernel, element, read_float(stored, kernel->operands[k], place));
    else if (nh_is_float(kernel->dtype))
        store_float(kernel, element, load_float(kernel, k, place));
    else
        store_integer(kernel, element, read_integer(stored, kernel->operands[k], place));
}

#endif
