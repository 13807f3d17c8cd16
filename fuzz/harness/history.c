#include "fuzz/harness/history.h"

#include <string.h>

void nh_history_add(nh_history *history, nh_word text)
{
    const size_t size = text.length + 1;
    if (history->length + size > NH_HISTORY_BYTES) {
        const char *middle = history->texts + history->length / 2;
        const char *kept = middle + strlen(middle) + 1;
        history->length -= (size_t)(kept - history->texts);
        memmove(history->texts, kept, history->length);
    }
    memcpy(history->texts + history->length, text.start, size);
    history->length += size;
}

/* A name may be bound again, so the programs need no renaming. */
nh_status nh_history_join(const char **out, bool *is_all, const nh_history *history, int count,
                          const char *last, nh_arena *arena, nh_error *err)
{
    size_t start = history->length;
    for (; count > 0 && start > 0; count--) {
        const char *before = memrchr(history->texts, '\0', start - 1);
        start = before ? (size_t)(before - history->texts) + 1 : 0;
    }
    const size_t length = history->length - start;
    char *text = NULL;
    NH_TRY(NH_NEW(text, (int64_t)(length + strlen(last) + 1), arena, err));
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(history->texts[start + i] ? history->texts[start + i] : '\n');
    memcpy(text + length, last, strlen(last) + 1);
    *out = text;
    *is_all = start == 0;
    return NH_OK;
}
