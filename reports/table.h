/* Aligned columns for the terminal. A column in which every cell is empty is left out, so a table
 * is only as wide as what there is to say. */
#ifndef NH_REPORTS_TABLE_H
#define NH_REPORTS_TABLE_H

#include "reports/console.h"

enum { NH_MOST_COLUMNS = 16 };

typedef struct {
    const char *heading;
    bool is_number; /* aligned to the right */
    nh_tone tone;
} nh_column;

typedef struct {
    const nh_column *columns;
    int column_count;
    int widest[NH_MOST_COLUMNS]; /* of each column's cells */
    json_t *rows; /* strings, with a NUL after each cell; a title is one with no NUL */
} nh_table;

nh_table nh_table_start(const nh_column *columns, int column_count);
void nh_table_clear(nh_table *table);

/* `cells` has one for each column. A `note`, unless it is empty, stands in for the numbers.
 */
void nh_table_add(nh_table *table, const nh_label *cells, const char *note);

/* A line of its own, which starts a group of rows. */
void nh_table_add_title(nh_table *table, const char *title);

/* Prints the table after a blank line, unless it has no rows. Returns whether it was long enough to
 * push what came before it off a screen. */
bool nh_table_say(const nh_console *console, const nh_table *table);

#endif
