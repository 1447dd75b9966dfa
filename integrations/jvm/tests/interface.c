// Tests the behavior that only a C caller can reach. The Java tests cover the rest of the library.

#include <assert.h>
#include <fletchgen.h>
#include <stdio.h>
#include <string.h>

#include "arrow.h"

#define ASSERT_ERROR(call, status, expected_text) \
  assert((call) == FLETCHGEN_STATUS_##status && strstr(fletchgen_last_error(), expected_text))

// The rows are "ab", a null, "b", a byte that is not UTF-8, and "abc".
static char values[] = "ababb\xff" "abc";
static const int32_t offsets[] = {0, 2, 4, 5, 6, 9};
static const uint8_t validity[] = {0x1d};
static const void *buffers[] = {validity, offsets, values};

static struct ArrowSchema text_schema = {.format = "u", .release = release_schema};
static struct ArrowArray column = {
    .length = 5, .null_count = -1, .n_buffers = 3, .buffers = buffers, .release = release_array};

static FletchgenFilter *filter;
static uint8_t selected_bits, undecided_bits;
static FletchgenRows selected = {FLETCHGEN_BITMAP, &selected_bits, 1, 0};
static FletchgenRows undecided = {FLETCHGEN_BITMAP, &undecided_bits, 1, 0};

static FletchgenStatus select_rows(const struct ArrowSchema *schema, struct ArrowArray array) {
  return fletchgen_select(filter, schema, &array, NULL, &selected, &undecided);
}

static void test_column_is_borrowed_and_can_be_sliced(void) {
  assert(!fletchgen_select(filter, &text_schema, &column, NULL, &selected, &undecided));
  assert(selected_bits == 0x11 && selected.count == 2 && undecided_bits == 0x08);
  assert(column.release && text_schema.release);

  struct ArrowArray slice = column;
  slice.offset = 1;
  slice.length = 4;
  assert(!select_rows(&text_schema, slice) && selected_bits == 0x08 && undecided_bits == 0x04);
  slice.length = 0;
  assert(!select_rows(&text_schema, slice) && selected.count == 0);
}

static void test_dictionary_is_not_cached_between_calls(void) {
  int8_t keys[] = {4, 3, 2, 1, 0, 99};
  const uint8_t valid_keys[] = {0x1f};
  const void *key_buffers[] = {valid_keys, keys};
  struct ArrowSchema schema = {
      .format = "c", .dictionary = &text_schema, .release = release_schema};
  struct ArrowArray array = {.length = 6, .null_count = 1, .n_buffers = 2, .buffers = key_buffers,
                             .dictionary = &column, .release = release_array};
  assert(!select_rows(&schema, array) && selected_bits == 0x11 && undecided_bits == 0x02);
  values[0] = 'x';
  assert(!select_rows(&schema, array) && selected_bits == 0x01);
  values[0] = 'a';
  keys[0] = 5;
  ASSERT_ERROR(select_rows(&schema, array), BAD_INPUT, "out of bounds");
}

static void test_pattern_errors_use_explicit_length(void) {
  FletchgenFilter *unopened;
  ASSERT_ERROR(fletchgen_open("a\0(", 3, NULL, &unopened), INVALID_PATTERN, "unclosed");
  assert(!unopened);
  ASSERT_ERROR(fletchgen_open("(a)\\1", 5, NULL, &unopened), UNSUPPORTED_PATTERN, "back-reference");
  ASSERT_ERROR(fletchgen_open("\xff", 1, NULL, &unopened), BAD_INPUT, "not UTF-8");
}

static void test_invalid_arguments_are_rejected(void) {
  FletchgenFilter *unopened;
  const char *unpaired_settings[] = {"backend", NULL};
  ASSERT_ERROR(fletchgen_open("a", 1, unpaired_settings, &unopened), BAD_INPUT, "has no value");
  ASSERT_ERROR(fletchgen_open(NULL, 1, NULL, &unopened), BAD_INPUT, "`pattern`");
  ASSERT_ERROR(fletchgen_open("a", 1, NULL, NULL), BAD_INPUT, "`filter`");
  ASSERT_ERROR(fletchgen_select(NULL, &text_schema, &column, NULL, &selected, NULL),
               BAD_INPUT, "`filter`");
  ASSERT_ERROR(fletchgen_select(filter, &text_schema, &column, NULL, NULL, NULL),
               BAD_INPUT, "`selected`");
  ASSERT_ERROR(fletchgen_select(filter, &text_schema, &column, NULL, &selected, NULL),
               BAD_INPUT, "row 3");
  ASSERT_ERROR(select_rows(NULL, column), BAD_INPUT, "`schema`");
  ASSERT_ERROR(select_rows(&text_schema, (struct ArrowArray){0}), BAD_INPUT, "released");
  FletchgenRows unknown_format = {8, &selected_bits, 1, 0};
  ASSERT_ERROR(fletchgen_select(filter, &text_schema, &column, &unknown_format, &selected, NULL),
               BAD_INPUT, "format");
  fletchgen_close(NULL);

  const int32_t non_monotonic_offsets[] = {0, 7, 4, 5, 6, 9};
  buffers[1] = non_monotonic_offsets;
  ASSERT_ERROR(select_rows(&text_schema, column), BAD_INPUT, "corrupt");
  buffers[1] = offsets;
}

static void test_panic_is_converted_to_status(void) {
  struct ArrowArray no_buffers = column;
  no_buffers.buffers = NULL;
  fputs("A panic is expected here:", stderr);
  ASSERT_ERROR(select_rows(&text_schema, no_buffers), PANICKED, "panicked");
  assert(!select_rows(&text_schema, column) && selected.count == 2);
}

int main(void) {
  assert(!fletchgen_open("ab", 2, NULL, &filter));
  test_column_is_borrowed_and_can_be_sliced();
  test_dictionary_is_not_cached_between_calls();
  test_pattern_errors_use_explicit_length();
  test_invalid_arguments_are_rejected();
  test_panic_is_converted_to_status();
  fletchgen_close(filter);
  return 0;
}
