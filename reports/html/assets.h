/* The files of templates/, styles/ and scripts/, which the build embeds. */
#ifndef NH_HTML_ASSETS_H
#define NH_HTML_ASSETS_H

typedef struct {
    const char *name; /* without its folder; NULL ends the table */
    const char *text;
} nh_asset;

extern const nh_asset nh_assets[];

#endif
