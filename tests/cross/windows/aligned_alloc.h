// Windows's free() cannot take aligned memory, so a plugin gets all of its memory as that.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define aligned_alloc(alignment, size) _aligned_malloc(size, alignment)
#define calloc(count, size) \
  memset(_aligned_malloc((size_t)(count) * (size), 16), 0, (size_t)(count) * (size))
#define free(block) _aligned_free(block)
