/* nanhound check */
#include "oracles/check.h"

#include "cli/check.h"
#include "cli/commands.h"
#include "lib/files/file_set.h"
#include "reports/terminal.h"
#include <string.h>

static nh_status check_usage(const nh_options *options, nh_error *err)
{
    if (options->operands.count < 2)
        return nh_fail(err, NH_BAD_VALUE,
                       "check needs a formula and the files that hold its tensors, as in\n"
                       "nanhound check 'a @ b' a.npy b.npy c.npy --got c");
    if (options->got.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "check needs --got NAME, the tensor to be judged");
    return NH_OK;
}

typedef struct {
    const nh_options *options;
    nh_file_set set;
} files;

/* The tensor's name in the files, which is the formula's unless that is bound to another. */
static nh_word stored_name(const nh_options *options, nh_word name, bool *is_bound)
{
    for (int i = options->bindings.count - 1; i >= 0; i--) {
        const char *binding = options->bindings.items[i];
        *is_bound = strncmp(binding, name.start, name.length) == 0 && binding[name.length] == '=';
        if (*is_bound)
            return nh_word_of(binding + name.length + 1);
    }
    return name;
}

static nh_status find_in_files(nh_tensor *out, bool *is_found, void *context, nh_word name,
                               nh_error *err)
{
    files *it = context;
    const nh_word stored = stored_name(it->options, name, is_found);
    *is_found = *is_found || nh_file_set_has(&it->set, stored);
    for (int i = 0; *is_found && i < it->options->got.count; i++) {
        if (nh_word_is(stored, it->options->got.items[i]))
            return nh_fail(err, NH_BAD_VALUE,
                           "the formula reads %s, which is the result to be checked",
                           it->options->got.items[i]);
    }
    return *is_found ? nh_file_set_load(out, &it->set, stored, err) : NH_OK;
}

static void list_files(void *context, nh_error *err)
{
    nh_file_set_list(&((files *)context)->set, err);
}

static nh_status judge(nh_checking *checking, files *it, nh_error *err)
{
    const nh_options *options = it->options;
    NH_TRY(nh_checking_start(checking, options->operands.items[0], options->contract, err));
    NH_TRY(nh_file_set_open(&it->set, options->operands.items + 1, options->operands.count - 1,
                            checking->arena, err));
    nh_named_tensor *got = NULL;
    NH_TRY(NH_NEW(got, options->got.count, checking->arena, err));
    for (int i = 0; i < options->got.count; i++) {
        got[i].name = options->got.items[i];
        NH_TRY(nh_file_set_load(&got[i].tensor, &it->set, nh_word_of(got[i].name), err));
    }
    checking->got = got;
    checking->got_count = options->got.count;
    return nh_checking_judge(checking, err);
}

json_t *nh_check_files(nh_options *options)
{
    nh_error err;
    nh_arena arena = {.cap = options->limits.memory_cap, .has_option = true};
    files it = {.options = options};
    nh_checking checking = {&arena, .source = {find_in_files, list_files, &it},
                            .has_evidence = options->html != NULL};
    const nh_status status = judge(&checking, &it, &err);
    json_t *record = nh_checking_record(&checking, status == NH_OK ? NULL : &err, &options->gate);
    nh_arena_clear(&arena);
    return record;
}

static nh_exit check(nh_options *options)
{
    nh_error err;
    if (check_usage(options, &err) != NH_OK)
        return nh_complain(&err);
    json_t *record = nh_check_files(options);
    const nh_console console = nh_console_for(options);
    const nh_console errors = nh_console_of(stderr);
    nh_terminal_check(&console, record);
    nh_terminal_case_error(&errors, json_array_get(json_object_get(record, "cases"), 0));
    return nh_publish(options, NH_OF_CHECK, record);
}

const nh_command nh_check_command = {
    "check",
    "FORMULA FILE... --got NAME [--contract OPTIONS]",
    "Says whether a saved tensor is a right answer for a formula of other saved tensors.",
    (const char *const[]){"got", "bind", "contract", "json", "html", "junit", "known", "fail-on",
                          "max-memory", NULL},
    check,
};
