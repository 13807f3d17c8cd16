/* A changed copy of a program. Mutation, reduction and remedies are all edits of this kind. */
#ifndef NH_PROGRAM_REWRITE_H
#define NH_PROGRAM_REWRITE_H

#include "lib/program/program.h"

/* May change `draft`, a copy of `original` whose operands are already the new program's, and may
 * add steps to `program` ahead of it. */
typedef nh_status nh_edit(nh_step *draft, const nh_step *original, nh_program *program,
                          void *context, nh_error *err);

/* Copies the steps that belong to the program itself, through `edit`. The copy shares the
 * original's data. An edit that makes any step invalid fails with that step's refusal. */
nh_status nh_program_rewrite(nh_program *out, const nh_program *program, nh_edit *edit,
                             void *context, nh_arena *arena, nh_error *err);

/* Quicker, for an edit that changes no step before number `first`: see nh_program_share. */
nh_status nh_program_rewrite_from(nh_program *out, const nh_program *program, int first,
                                  nh_edit *edit, void *context, nh_arena *arena, nh_error *err);

/* By step: whether it is `last`, or one that the values of its operands depend on. */
nh_status nh_program_upstream(bool **out, const nh_program *program, const nh_step *last,
                              nh_arena *arena, nh_error *err);

/* Copies only those steps. */
nh_status nh_program_slice(nh_program *out, const nh_program *program, const nh_step *last,
                           nh_arena *arena, nh_error *err);

/* Makes `draft` an input that holds `tensor`'s values. */
nh_status nh_draft_values(nh_step *draft, const nh_tensor *tensor, nh_arena *arena, nh_error *err);

#endif
