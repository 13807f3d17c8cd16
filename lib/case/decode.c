#include "lib/case/case.h"

static const char replacement[] = "\xEF\xBF\xBD";

static char *put_utf8(char *out, uint32_t code)
{
    if (code < 0x80) {
        *out = (char)code;
        return out + 1;
    }
    const int extra = 1 + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)((0xFF80U >> extra) | (code >> (6 * extra)));
    for (int i = extra - 1; i >= 0; i--)
        *out++ = (char)(0x80 | (code >> (6 * i) & 0x3F));
    return out;
}

static nh_status from_utf16(nh_word *text, bool big_endian, nh_arena *arena, nh_error *err)
{
    const unsigned char *bytes = (const unsigned char *)text->start;
    char *utf8 = NULL;
    NH_TRY(NH_NEW(utf8, (int64_t)text->length / 2 * 3, arena, err));
    char *out = utf8;
    uint32_t high_surrogate = 0;
    for (size_t i = 0; i + 1 < text->length; i += 2) {
        const uint32_t unit = (uint32_t)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
        if (high_surrogate && unit >> 10 == 0x37)
            out = put_utf8(out, 0x10000 + ((high_surrogate & 0x3FF) << 10 | (unit & 0x3FF)));
        else if (unit >> 10 != 0x36)
            out = put_utf8(out, unit);
        high_surrogate = unit >> 10 == 0x36 ? unit : 0;
    }
    *text = (nh_word){utf8, (size_t)(out - utf8)};
    return NH_OK;
}

static bool starts_with(nh_word text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

/* Without a mark, UTF-16 shows by the zero half of its first character, which is ASCII. */
static nh_status to_utf8(nh_word *text, nh_arena *arena, nh_error *err)
{
    const bool pairs = text->length >= 2 && text->length % 2 == 0;
    if (starts_with(*text, "\xFF\xFE") || (pairs && text->start[0] && !text->start[1]))
        NH_TRY(from_utf16(text, false, arena, err));
    else if (starts_with(*text, "\xFE\xFF") || (pairs && !text->start[0] && text->start[1]))
        NH_TRY(from_utf16(text, true, arena, err));
    if (starts_with(*text, "\xEF\xBB\xBF"))
        *text = (nh_word){text->start + 3, text->length - 3};
    return NH_OK;
}

static int line_of(const char *place, const char *start)
{
    int line = 1;
    for (const char *at = start; at < place; at++)
        line += *at == '\n';
    return line;
}

nh_status nh_case_decode(const char **out, nh_word bytes, nh_arena *arena, nh_error *err)
{
    if (bytes.length > NH_MAX_CASE_BYTES)
        return nh_fail(err, NH_TOO_LARGE, "the case is larger than the limit of %s",
                       nh_bytes_label(NH_MAX_CASE_BYTES).text);
    NH_TRY(to_utf8(&bytes, arena, err));
    const char *zero = memchr(bytes.start, '\0', bytes.length);
    if (zero)
        return nh_fail(err, NH_BAD_SYNTAX,
                       "this is binary data, not a case: line %d has a zero byte",
                       line_of(zero, bytes.start));
    char *text = NULL;
    NH_TRY(NH_NEW(text, 3 * (int64_t)bytes.length + 1, arena, err));
    *out = text;
    for (const char *at = bytes.start, *end = at + bytes.length; at < end;) {
        if (*at != '\r' && !(*at & 0x80)) {
            *text++ = *at++;
            continue;
        }
        const size_t length = nh_utf8_length(at, (size_t)(end - at));
        if (length == 0)
            text = stpcpy(text, replacement);
        else if (*at != '\r')
            text = (char *)memcpy(text, at, length) + length;
        else if (at + 1 == end || at[1] != '\n')
            *text++ = '\n';
        at += length ? length : 1;
    }
    return NH_OK;
}
