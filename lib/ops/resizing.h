/* What resizing shares with sampling at given places. */
#ifndef NH_OPS_RESIZING_H
#define NH_OPS_RESIZING_H

#include "lib/ops/windows.h"

/* The weight of tap number `tap`, from -1 to 2, in a cubic convolution at `t` past tap 0. */
value nh_cubic_weight(nh_body *body, value t, int tap);

#endif
