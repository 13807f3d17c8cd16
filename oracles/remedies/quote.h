/* A proposal as changes to the text of its case. */
#ifndef NH_REMEDIES_QUOTE_H
#define NH_REMEDIES_QUOTE_H

#include "oracles/remedies/proposal.h"

/* Gives the remedy all of its edits, in `arena`, or none: a part would not be what was tried. */
nh_status nh_proposal_quote(nh_remedy *remedy, const nh_proposal *proposal, nh_arena *arena,
                            nh_error *err);

#endif
