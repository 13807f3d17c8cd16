/* nanhound report */
#include "cli/commands.h"
#include "fuzz/campaign/campaign.h"
#include "reports/terminal.h"

static nh_status merge(json_t **record, nh_options *options, nh_error *err)
{
    if (options->operands.count == 0)
        return nh_fail(err, NH_BAD_VALUE, "report needs the directory of a campaign or a shard");
    return nh_campaigns_merge(record, options->operands.items, options->operands.count,
                              &options->gate, err);
}

static nh_exit report(nh_options *options)
{
    json_t *record = NULL;
    nh_error err;
    options->html = options->output;
    if (merge(&record, options, &err) != NH_OK)
        return nh_complain(&err);
    const nh_console console = nh_console_for(options);
    nh_terminal_campaign(&console, record);
    const nh_exit exit = nh_publish(options, NH_OF_CAMPAIGN, record);
    if (options->html && exit != NH_EXIT_BAD_INPUT)
        nh_say(&console, NH_PLAIN, "report: %s\n", options->html);
    return exit;
}

const nh_command nh_report_command = {
    "report",
    "DIR... -o FILE.html",
    "Merges any number of campaigns or shards into one report.",
    (const char *const[]){"output", "json", "junit", "known", "fail-on", NULL},
    report,
};
