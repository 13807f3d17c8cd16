/* Templates in the manner of Mustache. A record's text can reach a page only through these tags,
 * and each of them escapes it.
 *
 *   {{a.b}}             a member, as text; a whole number gets commas. {{.}} is the current value
 *   {{+a}}              a whole number, without commas
 *   {{&a}}              a string of JSON, for the inside of a script element
 *   {{#a}} ... {{/a}}   once for each item of an array, or once inside an object
 *   {{?a}} ... {{/a}}   if it is there, and not false, zero or empty; {{^a}} if it is not
 *   {{>file}}           another template; {{=file}} is a style or a script, as it is
 *
 * A name is sought only in the current value. Indentation is left out. */
#ifndef NH_HTML_TEMPLATE_H
#define NH_HTML_TEMPLATE_H

#include "lib/base/json.h"

void nh_template_render(FILE *stream, const char *file, const json_t *value);

#endif
