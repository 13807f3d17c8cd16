#include <errno.h>
#include <locale.h>
#include <signal.h>

#include "cli/commands.h"
#include "cli/interrupts.h"
#include "cli/outputs.h"

static const nh_command *const commands[] = {
    &nh_run_command,    &nh_fuzz_command,  &nh_reduce_command,
    &nh_report_command, &nh_check_command, &nh_verify_command,
    &nh_scan_command,   &nh_diff_command,  &nh_backends_command};

nh_exit nh_complain(const nh_error *err)
{
    const nh_console console = nh_console_of(stderr);
    nh_say_diagnostic(&console, &(nh_diagnostic){"nanhound", .tone = NH_BAD, .label = "error",
                                                 .message = err->message});
    return NH_EXIT_BAD_INPUT;
}

nh_console nh_console_for(const nh_options *options)
{
    const bool is_taken = (options->json && strcmp(options->json, "-") == 0) ||
                          (options->html && strcmp(options->html, "-") == 0) ||
                          (options->junit && strcmp(options->junit, "-") == 0);
    return nh_console_of(is_taken ? stderr : stdout);
}

static void print_overview(FILE *stream)
{
    fputs(
        "nanhound says where a NaN, Inf or zero first appeared, and whether a backend is wrong or\n"
        "only rounding.\n\n",
        stream);
    for (int i = 0; i < NH_COUNT(commands); i++)
        fprintf(stream, "  nanhound %s %s\n      %s\n", commands[i]->name, commands[i]->usage,
                commands[i]->summary);
    fputs("\n'nanhound COMMAND --help' lists a command's options.\n\n"
          "Exit status: 0 fine; 1 a new violation, a failed expectation or a --fail-on hit; 2 bad "
          "usage\n"
          "or input; 3 a backend that was asked for is unavailable, or judged no step, or\n"
          "--fail-on had nothing to check.\n",
          stream);
}

static nh_exit run_with_options(const nh_command *command, nh_options *options)
{
    if (options->json || options->junit || options->html || options->output)
        nh_outlast_failed_writes();
    return command->run(options);
}

static nh_exit run_command(const nh_command *command, int argc, char **argv)
{
    nh_options options;
    nh_error err;
    nh_exit exit = NH_EXIT_FINE;
    if (nh_options_parse(&options, command, argc, argv, &err) != NH_OK ||
        nh_outputs_check(&options, &err) != NH_OK)
        exit = nh_complain(&err);
    else if (options.wants_help)
        nh_command_help(stdout, command);
    else
        exit = run_with_options(command, &options);
    nh_options_clear(&options);
    return exit;
}

static nh_exit dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return NH_EXIT_BAD_INPUT;
    }
    const nh_word name = nh_word_of(argv[1]);
    if (nh_word_is(name, "--version")) {
        printf("nanhound %s\n", nh_version());
        return NH_EXIT_FINE;
    }
    if (nh_word_is(name, "--help") || nh_word_is(name, "-h") || nh_word_is(name, "help")) {
        print_overview(stdout);
        return NH_EXIT_FINE;
    }
    nh_suggestion suggestion = {.wrong = name};
    for (int i = 0; i < NH_COUNT(commands); i++) {
        if (nh_word_is(name, commands[i]->name))
            return run_command(commands[i], argc - 1, argv + 1);
        nh_suggestion_offer(&suggestion, commands[i]->name);
    }
    nh_error err;
    nh_error_set(&err, (nh_loc){0}, "unknown command '%s'", nh_word_label(name).text);
    nh_suggestion_report(&suggestion, &err);
    nh_error_append(&err, "\n'nanhound --help' lists the commands");
    return nh_complain(&err);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the width of characters before a caret */
    signal(SIGCHLD, SIG_DFL);       /* if inherited as ignored, a worker's end could not be read */
    nh_json_exit_without_memory("nanhound", NH_EXIT_BAD_INPUT);
    const nh_exit exit = dispatch(argc, argv);
    errno = 0; /* the cause of an earlier failure is lost by now */
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)exit;
    nh_error err;
    if (errno)
        nh_error_from_errno(&err, "write", "standard output");
    else
        nh_error_set(&err, (nh_loc){0}, "cannot write all of standard output");
    nh_end_if_pipe_broke();
    return (int)nh_complain(&err);
}
