#include "config.h"
#include "nanhound.h"

const char *nh_version(void)
{
    return NH_VERSION;
}
