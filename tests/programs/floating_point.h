/* Trapping of floating-point exceptions, which only glibc offers and not every processor has. */
#pragma once
#include "common.h"
#include <fenv.h>

enum { SERIOUS_EXCEPTIONS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW };

static inline int current_traps(void) {
#ifdef __GLIBC__
    return fegetexcept();
#else
    return 0;
#endif
}

/* Returns those that are in force afterwards. */
static inline int set_traps(int exceptions) {
#ifdef __GLIBC__
    fedisableexcept(FE_ALL_EXCEPT);
    feenableexcept(exceptions);
#else
    (void)exceptions;
#endif
    return current_traps();
}
