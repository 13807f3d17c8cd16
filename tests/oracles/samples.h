/* Random cases for the suites that search for a false alarm. */
#ifndef NH_TESTS_ORACLES_SAMPLES_H
#define NH_TESTS_ORACLES_SAMPLES_H

#include <stdio.h>

#include "lib/base/random.h"
#include "lib/tensor/dtype.h"

typedef struct {
    FILE *stream;
    char *text;
    size_t length;
} nh_sample;

FILE *nh_sample_start(nh_sample *sample);

/* The text, which lives in the test's arena. */
const char *nh_sample_finish(nh_sample *sample);

/* Binds `name` to values around one centre and at one scale, anywhere in the dtype's range, and
 * perhaps a special one. With 0 rows it is a vector. */
void nh_sample_tensor(FILE *text, nh_random *random, const char *name, nh_dtype dtype, int rows,
                      int columns);

/* `usual`, unless NH_TEST_ROUNDS asks for a longer search. */
long nh_sample_rounds(long usual);

#endif
