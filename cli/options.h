/* The command line. Each command lists the options that it takes; they all land in one struct. */
#ifndef NH_CLI_OPTIONS_H
#define NH_CLI_OPTIONS_H

#include "oracles/gate.h"
#include "oracles/worker/worker.h"

typedef struct {
    const char **items;
    int count;
} nh_words;

typedef struct {
    char *const *arguments; /* all of them, from the command's name on */
    nh_words operands;      /* the arguments that are not options */
    nh_words backends;
    nh_words texts;    /* of -e */
    nh_words known;    /* the paths of --known */
    nh_words ignored;  /* the patterns of --ignore */
    json_t *questions; /* of --why; NULL for none */
    const char *json, *html, *junit, *out, *output, *repro_c;
    const char *finding; /* its ID */
    const char *contract;
    nh_words got, bindings;
    nh_gate gate;
    nh_limits limits;
    json_t *settings; /* of a campaign, or of verify */
    bool wants_help;
    nh_arena arena;
} nh_options;

typedef struct {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *const *options; /* by their long names; NULL ends them */
    nh_exit (*run)(nh_options *options);
} nh_command;

/* `argv` starts with the command's name. The options must be cleared even on failure. */
nh_status nh_options_parse(nh_options *out, const nh_command *command, int argc, char **argv,
                           nh_error *err);

void nh_options_clear(nh_options *options);

void nh_command_help(FILE *stream, const nh_command *command);

#endif
