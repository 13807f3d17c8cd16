#include "reports/table.h"

#include <assert.h>
#include <string.h>

/* One very long cell pushes its own row out of line, rather than widening them all. */
enum { WIDEST_COLUMN = 64, GAP = 2, ROWS_ON_A_SCREEN = 24 };

nh_table nh_table_start(const nh_column *columns, int column_count)
{
    assert(column_count <= NH_MOST_COLUMNS);
    return (nh_table){columns, column_count, json_array()};
}

void nh_table_add(nh_table *table, const nh_label *cells, const char *note)
{
    json_t *row = json_array();
    for (int i = 0; i < table->column_count; i++)
        json_array_append_new(row, nh_json_text(cells[i].text));
    json_array_append_new(row, nh_json_text(note));
    json_array_append_new(table->rows, row);
}

void nh_table_add_title(nh_table *table, const char *title)
{
    json_array_append_new(table->rows, nh_json_text(title));
}

static const char *cell_of(const json_t *row, int column)
{
    const char *text = json_string_value(json_array_get(row, (size_t)column));
    return text ? text : "";
}

/* 0 for a column that is left out. */
static int width_of(const nh_table *table, int column)
{
    int widest = 0;
    for (size_t i = 0; i < json_array_size(table->rows); i++) {
        const int width = nh_text_width(cell_of(json_array_get(table->rows, i), column));
        widest = width > widest ? width : widest;
    }
    const int heading = nh_text_width(table->columns[column].heading);
    if (widest > 0 && widest < heading)
        return heading;
    return widest < WIDEST_COLUMN ? widest : WIDEST_COLUMN;
}

/* Blanks are owed until there is text to follow them, so no line ends in any. */
static void say_row(const nh_console *console, const nh_table *table, const int *widths,
                    const json_t *row)
{
    int used = 0;
    int edge = 0;
    int note_edge = 0;
    for (int i = 0; i < table->column_count; i++) {
        const nh_column *column = &table->columns[i];
        const char *text = row ? cell_of(row, i) : column->heading;
        const int width = nh_text_width(text);
        if (widths[i] > 0 && width > 0) {
            const int start = column->is_number ? edge + widths[i] - width : edge;
            const int blanks = used > 0 && start - used < GAP ? GAP : start - used;
            nh_say(console, NH_PLAIN, "%*s", blanks, "");
            nh_say(console, row ? column->tone : NH_FAINT, "%s", text);
            used += blanks + width;
        }
        edge += widths[i] > 0 ? widths[i] + GAP : 0;
        note_edge = column->is_number ? note_edge : edge;
    }
    const char *note = cell_of(row, table->column_count);
    if (*note)
        nh_say(console, NH_DOUBTFUL, "%*s%s", note_edge - used > GAP ? note_edge - used : GAP, "",
               note);
    nh_say(console, NH_PLAIN, "\n");
}

bool nh_table_finish(const nh_console *console, nh_table *table)
{
    const size_t count = json_array_size(table->rows);
    int widths[NH_MOST_COLUMNS] = {0};
    for (int i = 0; i < table->column_count; i++)
        widths[i] = width_of(table, i);
    if (count > 0) {
        nh_say(console, NH_PLAIN, "\n");
        say_row(console, table, widths, NULL);
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(table->rows, i);
        if (json_is_string(row))
            nh_say(console, NH_STRONG, "%s\n", json_string_value(row));
        else
            say_row(console, table, widths, row);
    }
    json_decref(table->rows);
    table->rows = NULL;
    return count > ROWS_ON_A_SCREEN;
}
