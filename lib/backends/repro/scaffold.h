/* What the functions for a program's calls need to know of the text around them. */
#ifndef NH_BACKENDS_REPRO_SCAFFOLD_H
#define NH_BACKENDS_REPRO_SCAFFOLD_H

#include "lib/backends/repro/repro.h"

/* An array keeps its distance from a multiple of this many bytes. */
enum { NH_SCAFFOLD_ALIGNMENT = 256 };

/* Whether the program has `before`, `may_change` and `has_changed`. */
bool nh_scaffold_checks_memory(const nh_claim *claim);

/* Whether the program has grown too long to be given at all. */
bool nh_scaffold_is_full(const nh_repro *repro);

#endif
