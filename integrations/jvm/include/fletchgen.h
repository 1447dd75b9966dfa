// Written by scripts/c-header.sh from the Rust source. Do not edit. docs/jvm.md lists the settings.

#ifndef FLETCHGEN_H
#define FLETCHGEN_H

#include <stddef.h>
#include <stdint.h>

// The structs of the Arrow C Data Interface, which your Arrow library defines.
struct ArrowArray;
struct ArrowSchema;

// One bit per row, least significant bit first.
#define FLETCHGEN_BITMAP 1

// Ascending row indices, as `uint16_t`, for up to 65,536 rows.
#define FLETCHGEN_INDICES_16 16

// Ascending row indices, as `uint32_t`.
#define FLETCHGEN_INDICES_32 32

// The outcome of a call. `fletchgen_last_error` returns the message of a failure.
typedef enum FletchgenStatus {
  // The call succeeded.
  FLETCHGEN_STATUS_OK,
  // The pattern is invalid in its syntax.
  FLETCHGEN_STATUS_INVALID_PATTERN,
  // The pattern has no exact translation, or exceeds a limit.
  FLETCHGEN_STATUS_UNSUPPORTED_PATTERN,
  // A setting, a column or a selection is invalid.
  FLETCHGEN_STATUS_BAD_INPUT,
  // A device or a tool failed. The filter remains usable.
  FLETCHGEN_STATUS_FAILED,
  // An assertion failed, because of a bug or an array that violates the Arrow format.
  FLETCHGEN_STATUS_PANICKED,
} FletchgenStatus;

// A pattern that is compiled for one back end. Any number of threads may use it concurrently.
typedef struct FletchgenFilter FletchgenFilter;

// A set of rows, in memory that the caller owns.
typedef struct FletchgenRows {
  // `FLETCHGEN_BITMAP`, `FLETCHGEN_INDICES_16` or `FLETCHGEN_INDICES_32`.
  uint32_t format;
  // The buffer, at any alignment.
  void *data;
  // The size of `data` in bytes. One entry per row of the column is always sufficient.
  size_t bytes;
  // The number of rows in the set.
  size_t count;
} FletchgenRows;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Compiles `pattern`, which is `pattern_bytes` bytes of UTF-8, and opens the back end. On error
// `*filter` is NULL.
//
// `settings` is NULL, or a NULL-terminated array of alternating names and values.
//
// # Safety
//
// Unless it is NULL, `pattern` is readable for `pattern_bytes` bytes, each element of `settings`
// is a NUL-terminated string, and `filter` is writable.
enum FletchgenStatus fletchgen_open(const char *pattern,
                                    size_t pattern_bytes,
                                    const char *const *settings,
                                    struct FletchgenFilter **filter);

// Writes the rows of a column that match to `selected`. A null row is never selected.
//
// The column is borrowed for the call, and not released. Only the rows in `input_selection` are
// considered, unless it is NULL; it may alias `selected`. Rows that are not valid UTF-8 are
// written to `undecided`, for the caller to match. If `undecided` is NULL, such a row is an error.
//
// # Safety
//
// Unless they are NULL, `filter` is open, `schema` and `array` follow the Arrow C Data Interface,
// and the `data` of each selection is valid for its `bytes`. `selected` does not alias
// `undecided`.
enum FletchgenStatus fletchgen_select(const struct FletchgenFilter *filter,
                                      const struct ArrowSchema *schema,
                                      const struct ArrowArray *array,
                                      const struct FletchgenRows *input_selection,
                                      struct FletchgenRows *selected,
                                      struct FletchgenRows *undecided);

// Frees a filter, and releases its device.
//
// # Safety
//
// `filter` is NULL or open, and no other call is using it.
void fletchgen_close(struct FletchgenFilter *filter);

// Returns the message of this thread's last failed call, which is valid until the next one fails.
const char *fletchgen_last_error(void);

#ifdef __cplusplus
} // extern "C"
#endif // __cplusplus

#endif /* FLETCHGEN_H */
