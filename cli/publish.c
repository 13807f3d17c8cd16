/* The last thing that a command does: its record goes to whoever asked for it. */
#include "cli/commands.h"
#include "oracles/evidence/evidence.h"

bool nh_has_readers(const nh_options *options)
{
    return options->html || options->junit || options->json || nh_is_under_github_actions();
}

nh_exit nh_publish(const nh_options *options, nh_report_kind kind, json_t *record)
{
    const nh_report report = {kind, record, options->arguments};
    nh_exit exit = (nh_exit)nh_json_integer(record, "exit");
    nh_error err;
    if (nh_is_under_github_actions())
        nh_report_annotations(nh_console_for(options).stream, &report);
    if (options->html && nh_report_html(options->html, &report, &err) != NH_OK)
        exit = nh_complain(&err);
    if (options->junit && nh_report_junit(options->junit, &report, &err) != NH_OK)
        exit = nh_complain(&err);
    nh_evidence_strip(record);
    if (options->json && nh_json_save(options->json, record, &err) != NH_OK)
        exit = nh_complain(&err);
    json_decref(record);
    return exit;
}
