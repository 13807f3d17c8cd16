/* Tiles whose elements are read where indices say. */
#ifndef NH_EVALUATE_INDEXED_H
#define NH_EVALUATE_INDEXED_H

#include "lib/evaluate/terms.h"

/* Fills the tile of a node with segments. An element of one term is that term, and `visit` gets
 * each other one. */
void nh_each_segment(nh_tile *out, nh_walker *walker, const nh_node *node,
                     nh_element_visitor *visit, void *context);

#endif
