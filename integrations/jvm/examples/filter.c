// Prints the arguments that contain a match of a Java regex.
//
//     filter PATTERN ROW...

#include <fletchgen.h>
#include <stdio.h>
#include <string.h>

#include "arrow.h"

enum { MAX_ROW_COUNT = 1024, MAX_BYTES = 1 << 16 };

static int report_error(const char *message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

int main(int argc, char **argv) {
  if (argc < 2 || argc - 2 > MAX_ROW_COUNT) return report_error("usage: filter PATTERN ROW...");
  char **rows = argv + 2;
  int row_count = argc - 2;

  static char values[MAX_BYTES];
  int32_t offsets[MAX_ROW_COUNT + 1] = {0};
  for (int row = 0; row < row_count; row++) {
    size_t byte_count = strlen(rows[row]);
    if (offsets[row] + byte_count > MAX_BYTES) {
      return report_error("the rows are too long for this example");
    }
    memcpy(values + offsets[row], rows[row], byte_count);
    offsets[row + 1] = offsets[row] + (int32_t)byte_count;
  }
  const void *buffers[] = {NULL, offsets, values};
  struct ArrowSchema schema = {.format = "u", .release = release_schema};
  struct ArrowArray array = {
      .length = row_count, .n_buffers = 3, .buffers = buffers, .release = release_array};

  const char *settings[] = {"dialect", "java", NULL};
  FletchgenFilter *filter;
  if (fletchgen_open(argv[1], strlen(argv[1]), settings, &filter) != FLETCHGEN_STATUS_OK) {
    return report_error(fletchgen_last_error());
  }
  uint32_t indices[MAX_ROW_COUNT];
  FletchgenRows selected = {FLETCHGEN_INDICES_32, indices, sizeof indices, 0};
  FletchgenStatus status = fletchgen_select(filter, &schema, &array, NULL, &selected, NULL);
  fletchgen_close(filter);
  if (status != FLETCHGEN_STATUS_OK) return report_error(fletchgen_last_error());

  for (size_t index = 0; index < selected.count; index++) {
    printf("%u: %s\n", indices[index], rows[indices[index]]);
  }
  return 0;
}
