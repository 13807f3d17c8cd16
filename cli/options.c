#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "fuzz/programs/scope.h"
#include "lib/case/formula.h"

typedef struct option_row option_row;

struct option_row {
    const char *name;
    char letter;
    const char *value; /* its placeholder in the help */
    const char *help;
    nh_status (*take)(nh_options *out, const option_row *row, const char *value, nh_error *err);
    const char *setting; /* its member in a campaign's settings */
    int64_t least, most;
    const char *command; /* if it is for one command, where it replaces a row of the same name */
};

static nh_status append(nh_words *words, const char *word, nh_arena *arena, nh_error *err)
{
    NH_TRY(NH_GROW(words->items, words->count, arena, err));
    words->items[words->count++] = word;
    return NH_OK;
}

static nh_status refuse(const option_row *row, const char *value, const char *wanted, nh_error *err)
{
    return nh_fail(err, NH_BAD_VALUE, "--%s takes %s, not '%s'", row->name, wanted, value);
}

typedef struct {
    const char *suffix;
    double scale;
} unit;

/* A positive number with one of `units`, which end with a NULL suffix; 0 if it is not that. */
static double read_quantity(const char *text, const unit *units)
{
    char *end = NULL;
    const double amount = strtod(text, &end);
    for (; end != text && amount > 0 && isfinite(amount) && units->suffix; units++) {
        if (strcasecmp(end, units->suffix) == 0)
            return amount * units->scale;
    }
    return 0;
}

static nh_status read_seconds(double *out, const option_row *row, const char *value, nh_error *err)
{
    static const unit units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1}, {"m", 60},
                                 {"h", 3600}, {"d", 86400}, {0}};
    *out = fmin(read_quantity(value, units), 1e12);
    return *out > 0 ? NH_OK : refuse(row, value, "a time such as 500ms, 30s, 10m, 8h or 2d", err);
}

static nh_status take_backend(nh_options *out, const option_row *row, const char *value,
                              nh_error *err)
{
    (void)row;
    NH_TRY(nh_spec_check(value, err));
    return append(&out->backends, value, &out->arena, err);
}

static nh_status take_text(nh_options *out, const option_row *row, const char *value, nh_error *err)
{
    (void)row;
    return append(&out->texts, value, &out->arena, err);
}

static nh_status take_ignored(nh_options *out, const option_row *row, const char *value,
                              nh_error *err)
{
    const char *start = strncmp(value, "./", 2) == 0 ? value + 2 : value;
    size_t length = strlen(start);
    while (length > 0 && start[length - 1] == '/')
        length--;
    if (length == 0)
        return refuse(row, value, "a pattern, such as '*.pt'", err);
    const char *pattern = nh_arena_string(&out->arena, start, length, err);
    return pattern ? append(&out->ignored, pattern, &out->arena, err) : NH_NO_MEMORY;
}

static nh_status take_question(nh_options *out, const option_row *row, const char *value,
                               nh_error *err)
{
    if (!value[strspn(value, " \t")])
        return refuse(row, value, "a name or an element, such as 'y[0]'", err);
    out->questions = out->questions ? out->questions : json_array();
    json_array_append_new(out->questions, nh_json_text(value));
    return NH_OK;
}

static nh_status take_got(nh_options *out, const option_row *row, const char *value, nh_error *err)
{
    (void)row;
    return append(&out->got, value, &out->arena, err);
}

static nh_status take_contract(nh_options *out, const option_row *row, const char *value,
                               nh_error *err)
{
    nh_spec spec = {.family = NH_FAMILY_CHECK};
    if (out->contract)
        return nh_fail(err, NH_BAD_VALUE, "--%s is given twice; join its options with commas",
                       row->name);
    out->contract = value;
    return nh_spec_add_options(&spec, value, err);
}

static nh_status take_binding(nh_options *out, const option_row *row, const char *value,
                              nh_error *err)
{
    const nh_word name = {value, strcspn(value, "=")};
    if (!value[name.length] || !nh_is_identifier(name))
        return refuse(row, value, "a name for the formula and a tensor's, as in w=layer.0.weight",
                      err);
    return append(&out->bindings, value, &out->arena, err);
}

static nh_status take_path(nh_options *out, const option_row *row, const char *value, nh_error *err)
{
    if (!*value)
        return refuse(row, value, "a path", err);
    if (strcmp(row->name, "json") == 0)
        out->json = value;
    else if (strcmp(row->name, "html") == 0)
        out->html = value;
    else if (strcmp(row->name, "junit") == 0)
        out->junit = value;
    else if (strcmp(row->name, "output") == 0)
        out->output = value;
    else if (strcmp(row->name, "repro-c") == 0)
        out->repro_c = value;
    else
        out->out = value;
    return NH_OK;
}

static nh_status take_finding(nh_options *out, const option_row *row, const char *value,
                              nh_error *err)
{
    out->finding = value;
    return *value ? NH_OK : refuse(row, value, "a finding's ID", err);
}

/* Job arrays count from 0 or from 1, so both are taken. */
static nh_status take_shard(nh_options *out, const option_row *row, const char *value,
                            nh_error *err)
{
    static const char digits[] = "0123456789";
    const char *slash = value + strspn(value, digits);
    const bool is_fraction =
        slash > value && *slash == '/' && !slash[1 + strspn(slash + 1, digits)];
    const long index = strtol(value, NULL, 10);
    const long count = is_fraction ? strtol(slash + 1, NULL, 10) : 0;
    if (count < 1 || count > INT32_MAX || index > count)
        return refuse(row, value, "I/N, such as 2/4, with I at most N", err);
    json_object_set_new(out->settings, row->setting, json_sprintf("%ld/%ld", index, count));
    return NH_OK;
}

static nh_status take_known(nh_options *out, const option_row *row, const char *value,
                            nh_error *err)
{
    (void)row;
    NH_TRY(append(&out->known, value, &out->arena, err));
    return nh_gate_load_known(&out->gate, value, err);
}

/* Words between commas: a campaign's setting, or else what to fail on. */
static nh_status take_list(nh_options *out, const option_row *row, const char *value, nh_error *err)
{
    if (row->setting && !json_object_get(out->settings, row->setting))
        json_object_set_new(out->settings, row->setting, json_array());
    for (const char *at = value;; at++) {
        at += strspn(at, " ");
        const nh_word word = {at, strcspn(at, ", ")};
        if (row->setting)
            json_array_append_new(json_object_get(out->settings, row->setting),
                                  nh_json_text(nh_word_label(word).text));
        else
            NH_TRY(nh_gate_fail_on(&out->gate, word, err));
        at += word.length;
        if (!*at)
            return NH_OK;
    }
}

static nh_status take_integer(nh_options *out, const option_row *row, const char *value,
                              nh_error *err)
{
    char *end = NULL;
    errno = 0;
    const long long number = strtoll(value, &end, 10);
    if (end == value || *end || errno || number < row->least || number > row->most)
        return refuse(row, value,
                      row->most == INT64_MAX
                          ? nh_label_format("a whole number from %lld", (long long)row->least).text
                          : nh_label_format("a whole number from %lld to %lld",
                                            (long long)row->least, (long long)row->most)
                                .text,
                      err);
    json_object_set_new(out->settings, row->setting, json_integer(number));
    return NH_OK;
}

static nh_status take_switch(nh_options *out, const option_row *row, const char *value,
                             nh_error *err)
{
    if (strcmp(value, "on") != 0 && strcmp(value, "off") != 0)
        return nh_fail(err, NH_BAD_VALUE, "--%s is on or off, not '%s'", row->name, value);
    json_object_set_new(out->settings, row->setting, json_boolean(strcmp(value, "on") == 0));
    return NH_OK;
}

static nh_status take_device(nh_options *out, const option_row *row, const char *value,
                             nh_error *err)
{
    const char *index = strncmp(value, "cuda:", strlen("cuda:")) == 0 ? strchr(value, ':') + 1 : "";
    const bool is_numbered = *index && !index[strspn(index, "0123456789")];
    if (!is_numbered && strcmp(value, "cpu") != 0 && strcmp(value, "cuda") != 0)
        return refuse(row, value, "cpu, cuda or cuda:N", err);
    json_object_set_new(out->settings, row->setting, json_string(value));
    return NH_OK;
}

static nh_status take_time(nh_options *out, const option_row *row, const char *value, nh_error *err)
{
    double seconds = 0;
    NH_TRY(read_seconds(&seconds, row, value, err));
    json_object_set_new(out->settings, row->setting, json_real(seconds));
    return NH_OK;
}

static nh_status take_timeout(nh_options *out, const option_row *row, const char *value,
                              nh_error *err)
{
    return read_seconds(&out->limits.timeout, row, value, err);
}

static nh_status take_memory(nh_options *out, const option_row *row, const char *value,
                             nh_error *err)
{
    static const unit units[] = {
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}, {0}};
    out->limits.memory_cap = (size_t)fmin(read_quantity(value, units), 0x1p62);
    return out->limits.memory_cap > 0 ? NH_OK
                                      : refuse(row, value, "a size such as 512M or 16G", err);
}

/* clang-format off */
static const option_row rows[] = {
    {"backend",    'b', "BACKEND", "NAME[:ARG][,OPTION...]; may be repeated (default: cpu, openblas, cuda)", .take = take_backend},
    {"eval",       'e', "TEXT",    "run this text as a case", .take = take_text},
    {"why",        0,   "ELEMENT", "tell how an element such as 'y[0]' got its value; may be repeated", .take = take_question},
    {"got",        0,   "NAME",    "the tensor to be judged; repeated, for each of a formula's results", .take = take_got},
    {"bind",       0,   "A=NAME",  "call the tensor NAME A in the formula; may be repeated", .take = take_binding},
    {"contract",   0,   "OPTIONS", "what the kernel may do, such as inputs=tf32,ftz", .take = take_contract},
    {"json",       0,   "FILE",    "write the results as JSON; - is standard output", .take = take_path},
    {"html",       0,   "FILE",    "write a report", .take = take_path},
    {"junit",      0,   "FILE",    "write the results as JUnit XML", .take = take_path},
    {"out",        0,   "DIR",     "the campaign's directory; the same one resumes", .take = take_path},
    {"output",     'o', "FILE",    "the file to write", .take = take_path},
    {"repro-c",    0,   "FILE",    "write a BLAS violation as a stand-alone C program", .take = take_path},
    {"finding",    0,   "ID",      "the finding to keep (default: the worst)", .take = take_finding},
    {"known",      0,   "FILE",    "findings that do not fail the run", .take = take_known},
    {"fail-on",    0,   "LIST",    "verdicts and kinds of event that fail it too", .take = take_list},
    {"ignore",     0,   "GLOB",    "leave out the files and folders that match; may be repeated", .take = take_ignored},
    {"timeout",    0,   "TIME",    "for one small backend call (default: 5s)", .take = take_timeout},
    {"max-memory", 0,   "SIZE",    "the cap on one run of one case (default: 4G)", .take = take_memory},
    {"time",       0,   "TIME",    "how long to go on (default: about 1m, unless --runs is given)", take_time, .setting = "time"},
    {"runs",       0,   "N",       "how many programs to run on each backend", take_integer, .setting = "runs", 1, INT64_MAX},
    {"jobs",       0,   "N",       "processes for each backend (default: 1)", take_integer, .setting = "jobs", 1, 1024},
    {"seed",       0,   "N",       "the seed (default: a new one)", take_integer, .setting = "seed", 0, INT64_MAX},
    {"shard",      0,   "I/N",     "be part I of a campaign in N parts, which may share one --out", take_shard, .setting = "shard"},
    {"ops",        0,   "LIST",    "only these ops", take_list, .setting = "ops"},
    {"dtypes",     0,   "LIST",    "only these dtypes", take_list, .setting = "dtypes"},
    {"max-dim",    0,   "N",       "the largest size of a dimension (default: it grows with the campaign)", take_integer, .setting = "max_dim", 1, INT32_MAX},
    {"steer",      0,   "on|off",  "off samples a case's input ranges uniformly (default: on)", take_switch, .setting = "steer"},
    {"steps",      0,   "N",       "the number of ops in each program", take_integer, .setting = "steps", 1, NH_FUZZ_MAX_STEPS},
    {"device",     0,   "DEVICE",  "cpu, cuda or cuda:N (default: cuda if PyTorch has it)", take_device, .setting = "device"},
    {"timeout",    0,   "TIME",    "for loading the candidate, and for each call (default: 10m)", take_time, "timeout", .command = "verify"},
    {"runs",       0,   "N",       "how many draws of other inputs follow those given (default: 24)", take_integer, "runs", 0, INT64_MAX, "verify"},
    {"time",       0,   "TIME",    "draw for so long instead; the verdict may then not repeat", take_time, "time", .command = "verify"},
    {"seed",       0,   "N",       "the seed of the weights, the inputs and the draws (default: 0)", take_integer, "seed", 0, INT64_MAX, "verify"},
};
/* clang-format on */

enum { FIRST_ROW_CODE = 256 };

static bool is_only_for(const nh_command *command, const option_row *row)
{
    return row->command && strcmp(row->command, command->name) == 0;
}

static bool takes(const nh_command *command, const option_row *row)
{
    if (row->command)
        return is_only_for(command, row);
    for (const option_row *other = rows; other < rows + NH_COUNT(rows); other++) {
        if (is_only_for(command, other) && strcmp(other->name, row->name) == 0)
            return false;
    }
    const char *const *name = command->options;
    while (*name && strcmp(*name, row->name) != 0)
        name++;
    return *name != NULL;
}

static nh_status refuse_option(const nh_command *command, int code, const char *argument,
                               nh_error *err)
{
    if (code == ':')
        return nh_fail(err, NH_BAD_VALUE, "%s needs a value", argument);
    const char *name = argument + strspn(argument, "-");
    nh_suggestion suggestion = {.wrong = {name, strcspn(name, "=")}};
    for (const char *const *known = command->options; *known; known++)
        nh_suggestion_offer(&suggestion, *known);
    nh_error_set(err, (nh_loc){0}, "%s has no option %s", command->name, argument);
    if (suggestion.nearest)
        nh_error_append(err, "; did you mean --%s?", suggestion.nearest);
    return NH_BAD_VALUE;
}

static const option_row *row_of(int code)
{
    for (int i = 0; i < NH_COUNT(rows); i++) {
        if (code == FIRST_ROW_CODE + i || code == rows[i].letter)
            return &rows[i];
    }
    return NULL;
}

/* getopt_long takes any unique prefix of a name, which a later option could make ambiguous. */
static bool is_spelt_out(const option_row *row, int code, const char *argument)
{
    return code < FIRST_ROW_CODE || strcspn(argument + 2, "=") == strlen(row->name);
}

nh_status nh_options_parse(nh_options *out, const nh_command *command, int argc, char **argv,
                           nh_error *err)
{
    struct option table[NH_COUNT(rows) + 2] = {{"help", no_argument, NULL, 'h'}};
    nh_label letters = {"-:h"};
    int count = 1;
    *out = (nh_options){.arguments = argv,
                        .limits = NH_DEFAULT_LIMITS,
                        .settings = json_object(),
                        .arena.cap = SIZE_MAX};
    for (int i = 0; i < NH_COUNT(rows); i++) {
        if (!takes(command, &rows[i]))
            continue;
        table[count++] = (struct option){rows[i].name, required_argument, NULL, FIRST_ROW_CODE + i};
        if (rows[i].letter)
            nh_label_append(&letters, "%c:", rows[i].letter);
    }
    for (int code = 0, at = 1; (code = getopt_long(argc, argv, letters.text, table, NULL)) != -1;
         at = optind) {
        const option_row *row = row_of(code);
        if (code == 1)
            NH_TRY(append(&out->operands, optarg, &out->arena, err));
        else if (code == 'h')
            out->wants_help = true;
        else if (row && is_spelt_out(row, code, argv[at]))
            NH_TRY(row->take(out, row, optarg, err));
        else
            return refuse_option(command, code, argv[at], err);
    }
    for (; optind < argc; optind++)
        NH_TRY(append(&out->operands, argv[optind], &out->arena, err));
    return NH_OK;
}

void nh_options_clear(nh_options *options)
{
    nh_gate_clear(&options->gate);
    json_decref(options->settings);
    json_decref(options->questions);
    nh_arena_clear(&options->arena);
}

void nh_command_help(FILE *stream, const nh_command *command)
{
    fprintf(stream, "usage: nanhound %s %s\n\n%s\n\n", command->name, command->usage,
            command->summary);
    for (const option_row *row = rows; row < rows + NH_COUNT(rows); row++) {
        if (takes(command, row))
            fprintf(stream, "  %3s %-20s %s\n",
                    row->letter ? nh_label_format("-%c,", row->letter).text : "",
                    nh_label_format("--%s %s", row->name, row->value).text, row->help);
    }
}
