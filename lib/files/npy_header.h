/* The text of an .npy header: a Python dictionary with three keys. */
#ifndef NH_FILES_NPY_HEADER_H
#define NH_FILES_NPY_HEADER_H

#include "lib/base/text.h"

typedef struct {
    nh_word descr;   /* NumPy's code for the dtype, such as <f4; within the text */
    bool has_fields; /* a structured dtype, which has a list in place of a code */
    bool fortran_order;
    int64_t rank;
    nh_shape shape; /* no more than the first NH_MAX_RANK dimensions, not yet checked */
} nh_npy_header;

/* Returns NULL, or what is wrong with the text. */
const char *nh_npy_header_parse(nh_npy_header *out, nh_word text);

#endif
