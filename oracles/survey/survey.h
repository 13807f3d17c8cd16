/* Users' tensor files, scanned one by one or compared in pairs. Both read a block at a time, and
 * both give a result record, whose fields docs/tensor-files.md describes. A file or a tensor that
 * cannot be read is an `error` in the record, and the rest is still read.
 *
 * There may be millions of files and tensors, so only the onlooker sees their records: the lists
 * `files` and `tensors` stay empty. The caller frees the record, even on failure. */
#ifndef NH_SURVEY_SURVEY_H
#define NH_SURVEY_SURVEY_H

#include "oracles/gate.h"
#include "oracles/survey/dump.h"

/* Told after each block how many of a tensor's elements have been read. */
typedef struct {
    void (*show)(void *context, const char *name, int64_t done, int64_t total); /* may be NULL */
    void *context;
} nh_progress;

/* Shown each tensor's record in turn, with the survey's record so far, and may take a reference to
 * it. A scan also gives the record of the tensor's file, and shows that once beforehand with no
 * tensor; a diff gives no file. A failure ends the survey. */
typedef struct {
    nh_status (*see)(void *context, const json_t *record, json_t *file, json_t *tensor,
                     nh_error *err);
    void *context;
} nh_onlooker;

typedef struct {
    const nh_gate *gate;
    nh_progress progress;
    nh_onlooker onlooker;
    json_t *unread; /* the record's `not_read`, `unchecked` and `missing` */
    bool wants_evidence;
} nh_survey;

nh_status nh_survey_scan(json_t **out, const nh_survey *survey, const char *const *paths, int count,
                         nh_error *err);

typedef struct {
    const char *path; /* of the file or folder, as the user gave it */
    nh_dump dump;
} nh_diff_side;

nh_status nh_survey_diff(json_t **out, const nh_survey *survey, nh_diff_side sides[2],
                         nh_error *err);

#endif
