/* The answers to `run --why`, for the terminal. */
#ifndef NH_REPORTS_WHY_H
#define NH_REPORTS_WHY_H

#include "reports/console.h"

/* Each question on the reference's run, and then on each backend's. */
void nh_say_answers(const nh_console *console, const json_t *record);

#endif
