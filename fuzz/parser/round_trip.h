/* The law that printing a program and parsing it back changes no bit. */
#ifndef NH_FUZZ_PARSER_ROUND_TRIP_H
#define NH_FUZZ_PARSER_ROUND_TRIP_H

#include "lib/case/case.h"

/* Fails, and shows the text, unless the copy has the same ops, strides and bits at every step. */
nh_status nh_round_trip(const nh_program *program, nh_notation notation, nh_arena *arena,
                        nh_error *err);

/* The same comparison, for a copy that came another way. */
nh_status nh_require_same_runs(const nh_program *program, const nh_program *copy, nh_arena *arena,
                               nh_error *err);

#endif
