#pragma once
#include <stddef.h>

/* It starts the driver. The memory is reused after some megabytes. */
void *stand_in_allocate(size_t bytes, int is_pinned);
/* Frees everything. Device and pinned memory then trade their addresses. */
void stand_in_free_all(void);
/* Where the CPU finds the bytes of any address. */
void *stand_in_view(const void *address);
