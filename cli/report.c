/* nanhound report */
#include "cli/commands.h"
#include "cli/outputs.h"
#include "fuzz/campaign/campaign.h"
#include "reports/html.h"
#include "reports/terminal.h"

static nh_status write_report(json_t **record, nh_options *options, nh_error *err)
{
    if (options->operands.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "report needs the directory of a campaign or a shard");
    NH_TRY(nh_campaigns_merge(record, options->operands.items, options->operands.count,
                              &options->gate, err));
    const nh_console console = nh_console_for(options);
    nh_terminal_campaign(&console, *record);
    if (options->html) {
        NH_TRY(nh_html_campaign(options->html, *record, err));
        nh_say(&console, NH_PLAIN, "report: %s\n", options->html);
    }
    return options->json ? nh_json_save(options->json, *record, err) : NH_OK;
}

/* Here -o names a page, so it gets the care that --html does. */
static nh_exit report(nh_options *options)
{
    json_t *record = NULL;
    nh_error err;
    options->html = options->output;
    const nh_exit exit =
        nh_outputs_check(options, &err) == NH_OK && write_report(&record, options, &err) == NH_OK
            ? (nh_exit)nh_json_integer(record, "exit")
            : nh_complain(&err);
    json_decref(record);
    return exit;
}

const nh_command nh_report_command = {
    "report",
    "DIR... -o FILE.html",
    "Merges any number of campaigns or shards into one report.",
    (const char *const[]){"output", "json", "known", "fail-on", NULL},
    report,
};
