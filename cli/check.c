/* nanhound check */
#include "oracles/check.h"

#include "cli/commands.h"
#include "reports/terminal.h"

static nh_status check_usage(const nh_options *options, nh_error *err)
{
    if (options->operands.count < 2)
        return nh_fail(err, NH_BAD_VALUE,
                       "check needs a formula and the files that hold its tensors, as in\n"
                       "nanhound check 'a @ b' a.npy b.npy c.npy --got c");
    if (!options->got)
        return nh_fail(err, NH_BAD_VALUE, "check needs --got NAME, the tensor to be judged");
    return NH_OK;
}

static nh_exit check(nh_options *options)
{
    nh_error err;
    if (check_usage(options, &err) != NH_OK)
        return nh_complain(&err);
    const nh_check_request request = {
        .formula = options->operands.items[0],
        .files = options->operands.items + 1,
        .file_count = options->operands.count - 1,
        .bindings = options->bindings.items,
        .binding_count = options->bindings.count,
        .got = options->got,
        .contract = options->contract,
        .memory_cap = options->limits.memory_cap,
        .wants_evidence = options->html != NULL,
    };
    json_t *record = nh_check(&request, &options->gate);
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
