/* nanhound backends */
#include "cli/commands.h"
#include "oracles/records/records.h"
#include "oracles/worker_pool.h"
#include "reports/terminal.h"

static nh_status describe(nh_exit *exit, const nh_options *options, nh_worker_pool *pool,
                          nh_error *err)
{
    if (options->operands.count > 0)
        return nh_fail(err, NH_BAD_VALUE,
                       "backends takes only options; to ask about one, use -b %s",
                       options->operands.items[0]);
    NH_TRY(nh_worker_pool_init(pool, options->backends.items, options->backends.count,
                               options->limits, err));
    for (int i = 0; options->backends.count == 0 && i < NH_GENERATION_COUNT; i++) {
        nh_pool_member *member = NULL;
        const nh_label name = nh_label_format("model:%s", nh_generations[i].name);
        NH_TRY(nh_worker_pool_member(&member, pool, name.text, err));
    }
    json_t *record = json_pack("{s:i, s:s, s:o}", "format", NH_RECORD_FORMAT, "version",
                               nh_version(), "backends", nh_worker_pool_record(pool, NULL));
    NH_JSON_EACH(backend, record, "backends") {
        if (options->backends.count > 0 && !nh_json_flag(backend, "available"))
            *exit = NH_EXIT_NOT_JUDGED;
    }
    const nh_console console = nh_console_for(options);
    nh_terminal_backends(&console, json_object_get(record, "backends"));
    const nh_status status = options->json ? nh_json_save(options->json, record, err) : NH_OK;
    json_decref(record);
    return status;
}

static nh_exit backends(nh_options *options)
{
    nh_worker_pool pool = {0};
    nh_exit exit = NH_EXIT_FINE;
    nh_error err;
    const nh_status status = describe(&exit, options, &pool, &err);
    nh_worker_pool_clear(&pool);
    return status == NH_OK ? exit : nh_complain(&err);
}

const nh_command nh_backends_command = {
    "backends",
    "[-b BACKEND]...",
    "Lists what is available, with its version and contract, or says why it is not.",
    (const char *const[]){"backend", "json", NULL},
    backends,
};
