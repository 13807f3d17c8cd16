/* The backends of one command, each with its worker. */
#ifndef NH_ORACLES_PANEL_H
#define NH_ORACLES_PANEL_H

#include "oracles/gate.h"
#include "oracles/worker/worker.h"

typedef enum {
    NH_SEAT_REFERENCE,
    NH_SEAT_NAMED,   /* by -b: it must be available and judge something */
    NH_SEAT_DEFAULT, /* it runs if it is available */
    NH_SEAT_INVITED, /* by an `expect ... on` line: it runs only such cases */
} nh_standing;

typedef struct {
    nh_worker worker; /* its description also counts the steps `judged` and `skipped` */
    nh_standing standing;
} nh_seat;

typedef struct {
    nh_seat **seats;
    int count;
    nh_limits limits;
    nh_arena arena;
} nh_panel;

/* Seats the reference, and then the named backends or, if there are none, the default ones. */
nh_status nh_panel_init(nh_panel *panel, const char *const *names, int count, nh_limits limits,
                        nh_error *err);

/* The seat of a backend, which is invited if it has none. */
nh_status nh_panel_seat(nh_seat **out, nh_panel *panel, const char *name, nh_error *err);

/* Every seat's description. A named backend that did no judging gets `idle`, and sets `exit`. */
json_t *nh_panel_record(const nh_panel *panel, nh_exit *exit);

void nh_panel_clear(nh_panel *panel);

#endif
