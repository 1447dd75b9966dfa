// The two structs of the Arrow C Data Interface, for a program that uses no Arrow library.

#ifndef EXAMPLE_ARROW_H
#define EXAMPLE_ARROW_H

#include <stdint.h>

struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

// These are for structs that own no memory.
static inline void release_schema(struct ArrowSchema *schema) { schema->release = 0; }
static inline void release_array(struct ArrowArray *array) { array->release = 0; }

#endif
