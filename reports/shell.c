#include "reports/shell.h"

#include <stdlib.h>
#include <string.h>

#include "reports/phrases.h"

/* How many bytes at `text` a report could not show as they are. */
static size_t hidden_length(const char *text)
{
    const size_t available = strnlen(text, 4);
    if (*text == '\n' || *text == '\t' || !nh_utf8_length(text, available))
        return 1;
    return nh_control_length(text, available);
}

static size_t shown_length(const char *text)
{
    size_t length = 0;
    while (text[length] && !hidden_length(text + length))
        length += nh_utf8_length(text + length, strnlen(text + length, 4));
    return length;
}

/* In $'...', which bash, zsh, ksh and POSIX.1-2024 have. */
static void put_escaped(FILE *stream, const char *word)
{
    fputs("$'", stream);
    while (*word) {
        for (size_t rest = shown_length(word); rest > 0; rest--, word++)
            fprintf(stream, "%s%c", *word == '\'' || *word == '\\' ? "\\" : "", *word);
        for (size_t rest = *word ? hidden_length(word) : 0; rest > 0; rest--, word++)
            fprintf(stream, *word == '\n' ? "\\n" : "\\%03o", (unsigned char)*word);
    }
    fputc('\'', stream);
}

static void put_word(FILE *stream, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
    if (*word && word[strspn(word, plain)] == '\0') {
        fputs(word, stream);
    } else if (word[shown_length(word)] != '\0') {
        put_escaped(stream, word);
    } else {
        fputc('\'', stream);
        for (; *word; word++)
            fprintf(stream, "%s%c", *word == '\'' ? "'\\'" : "", *word);
        fputc('\'', stream);
    }
}

json_t *nh_shell_command(const char *const *words)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return json_string("");
    fputs("nanhound", stream);
    for (; *words; words++) {
        fputc(' ', stream);
        put_word(stream, *words);
    }
    json_t *command = nh_json_text(fclose(stream) == 0 ? text : "");
    free(text);
    return command;
}

json_t *nh_shell_path(const char *path)
{
    return nh_sentence("%s%s", *path == '-' ? "./" : "", path);
}

json_t *nh_repro_path(const json_t *campaign, const json_t *finding)
{
    json_t *folder = nh_shell_path(
        nh_json_string(json_object_get(finding, "folder") ? finding : campaign, "folder"));
    json_t *path = nh_sentence("%s/findings/%s/repro.case", json_string_value(folder),
                               nh_json_string(finding, "id"));
    json_decref(folder);
    return path;
}

json_t *nh_repro_command(const json_t *campaign, const json_t *finding)
{
    json_t *path = nh_repro_path(campaign, finding);
    json_t *command = nh_shell_command((const char *const[]){
        "run", json_string_value(path), "-b", nh_json_string(finding, "backend"), NULL});
    json_decref(path);
    return command;
}
