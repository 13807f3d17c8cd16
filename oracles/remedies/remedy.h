/* What to do about an event. A remedy counts as tried only after a rerun with it applied. */
#ifndef NH_REMEDIES_REMEDY_H
#define NH_REMEDIES_REMEDY_H

#include "lib/run/runner.h"
#include "oracles/events/events.h"

typedef enum { NH_REPLACE_LINE, NH_ADD_AFTER_LINE, NH_REMOVE_LINE } nh_line_action;

/* One change to the text of a case. */
typedef struct {
    nh_line_action action;
    int line;
    const char *name; /* that the statement assigns, or NULL */
    nh_label code;    /* empty for a removal */
} nh_line_edit;

enum { NH_MAX_LINE_EDITS = 12 };

typedef struct {
    const char *kind; /* NULL when no remedy was sought */
    nh_label text;
    bool tried;
    nh_line_edit *edits; /* none where the change is too long to quote */
    int edit_count;
} nh_remedy;

/* The most helpful change that a rerun by `runner` shows to cure a harmful event, and otherwise the
 * usual advice for the cause at its root. Nothing is rerun if `runner` is NULL. A rerun that lacks
 * memory counts as no cure, so this cannot fail. */
nh_remedy nh_remedy_find(nh_events *events, const nh_event *event, const nh_runner *runner);

#endif
