/* The floating-point modes, which a backend must leave as it found them. */
#ifndef NH_BACKENDS_GUARDS_MODES_H
#define NH_BACKENDS_GUARDS_MODES_H

/* Returns to the default modes. Says what was wrong, to follow "it left", or NULL if nothing was.
 */
const char *nh_restore_float_modes(void);

#endif
