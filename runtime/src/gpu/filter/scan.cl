// Runs a bit-stream program over a column. The preceding generated code defines
// PATTERN_GROUP_COUNT, history_registers, history_rings and advance_streams, and for each pattern
// group its index in bitmap_indices and its result in empty_row_results.
//
// A work-item scans up to 32 rows, 32 bytes at a time. Loads are coalesced: eight adjacent
// work-items cooperate to copy each 128-byte cache line into local memory.

#define VECTORS_PER_LINE 8
#define LINE_BYTES (16 * VECTORS_PER_LINE)
#define MAX_ROWS_PER_ITEM 32
#define INVALID_OFFSET UINT_MAX

// Returns the offset of `row` relative to `first_offset`, or INVALID_OFFSET if it is out of bounds.
INLINE uint load_offset(uint row, global const uint *offsets, uint has_wide_offsets,
                        uint first_offset, uint value_bytes) {
  const uint offset = offsets[(size_t)row << has_wide_offsets] - first_offset;
  return offset > value_bytes || (has_wide_offsets && offsets[2 * (size_t)row + 1] != 0)
             ? INVALID_OFFSET
             : offset;
}

// One transposition stage: swaps the `word_distance` bit of each word index with the `shift` bit
// of each bit index.
INLINE void swap_index_bits(uint *words, uint word_distance, uint shift, uint mask) {
#pragma unroll
  for (uint index = 0; index < 8; index++) {
    if ((index & word_distance) == 0) {
      const uint low = words[index], high = words[index + word_distance];
      words[index] = bitselect(high << shift, low, mask);
      words[index + word_distance] = bitselect(high, low >> shift, mask);
    }
  }
}

// Transposes 32 bytes into eight bit planes: bit j of bit_planes[i] is bit i of byte j.
INLINE void transpose_bytes(uint4 low, uint4 high, uint *bit_planes) {
  uint words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  swap_index_bits(words, 4, 16, 0x0000FFFF);
  swap_index_bits(words, 2, 8, 0x00FF00FF);
  swap_index_bits(words, 1, 4, 0x0F0F0F0F);
  swap_index_bits(words, 4, 2, 0x33333333);
  swap_index_bits(words, 2, 1, 0x55555555);
#pragma unroll
  for (uint index = 0; index < 8; index++) bit_planes[index] = words[index % 4 * 2 + index / 4];
}

// Computes `row_count` results: one per row or, if `has_selection`, one per index in `selection`.
// `result` contains, in order: a flag for invalid offsets, the number of deferred work-items,
// `max_deferred_count` words for their indices, and one bitmap per pattern group. A work-item is
// deferred to the host if its rows exceed `max_item_bytes`.
kernel __attribute__((reqd_work_group_size(WORK_GROUP_SIZE, 1, 1))) void scan(
    global const uint *restrict offsets, uint has_wide_offsets, uint first_offset,
    global const uint4 *restrict values, uint value_bytes, global const uint *restrict selection,
    uint has_selection, uint first_row, uint row_count, uint log2_rows_per_item,
    uint max_item_bytes, uint max_deferred_count, global const uint *restrict class_tables,
    global uint *restrict result) {
  // The inner dimension of both arrays is odd, which avoids bank conflicts between adjacent
  // work-items. Element 0 of a line contains the last bytes of the previous line.
  local uint offsets_by_item[WORK_GROUP_SIZE][MAX_ROWS_PER_ITEM + 3];
  local uint4 lines[WORK_GROUP_SIZE][1 + VECTORS_PER_LINE];
  local uint2 spans[WORK_GROUP_SIZE];
  local uint max_span_bytes;

  const uint item = get_local_id(0), rows_per_item = 1u << log2_rows_per_item;
  const uint work_group_position = get_group_id(0) * WORK_GROUP_SIZE << log2_rows_per_item;
  const uint position = work_group_position + (item << log2_rows_per_item);
  local uint *row_offsets = offsets_by_item[item];

#define LOAD_OFFSET(row) load_offset(row, offsets, has_wide_offsets, first_offset, value_bytes)
  if (has_selection) {
    const uint row = selection[min(position, row_count - 1)] - first_row;
    row_offsets[0] = LOAD_OFFSET(row);
    row_offsets[1] = LOAD_OFFSET(row + (position < row_count));
  } else {
    row_offsets[0] = LOAD_OFFSET(min(position, row_count));
    for (uint index = item; index < WORK_GROUP_SIZE << log2_rows_per_item; index += WORK_GROUP_SIZE)
      offsets_by_item[index >> log2_rows_per_item][1 + (index & (rows_per_item - 1))] =
          LOAD_OFFSET(min(work_group_position + index + 1, row_count));
  }
  row_offsets[rows_per_item + 1] = INVALID_OFFSET;
  if (item == 0) max_span_bytes = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  uint empty_row_mask = 0, is_invalid = row_offsets[rows_per_item] == INVALID_OFFSET;
  for (uint row = 0; row < rows_per_item; row++) {
    is_invalid |= row_offsets[row + 1] < row_offsets[row];
    empty_row_mask |= (uint)(row_offsets[row + 1] == row_offsets[row]) << row;
  }
  const bool is_deferred =
      !is_invalid && row_offsets[rows_per_item] - row_offsets[0] > max_item_bytes;
  if (is_invalid) result[0] = 1;
  if (is_deferred && IS_FIRST_KERNEL) {
    const uint index = atomic_inc(result + 1);
    if (index < max_deferred_count) result[2 + index] = get_global_id(0);
  }
  const bool is_idle = is_invalid || is_deferred || position >= row_count;
  const uint begin = row_offsets[0] & ~31u, end = is_idle ? begin : row_offsets[rows_per_item];
  spans[item] = (uint2)(begin, end - begin);
  atomic_max(&max_span_bytes, end - begin);
  barrier(CLK_LOCAL_MEM_FENCE);

  history_registers history = {0};
  history_rings rings = {0};
  uint row_results[PATTERN_GROUP_COUNT] = {0};
  uint started_count = 0, next_start = row_offsets[0], ended_count = 0, next_end = row_offsets[1];
  const uint scan_bytes = max_span_bytes;
  for (uint line_offset = 0; line_offset < scan_bytes; line_offset += LINE_BYTES) {
    uint4 vectors[VECTORS_PER_LINE];
    const uint vector_index = item % VECTORS_PER_LINE, first_peer = item - vector_index;
    const uint offset = line_offset + 16 * vector_index;
#pragma unroll
    for (uint peer = 0; peer < VECTORS_PER_LINE; peer++) {
      const uint2 span = spans[first_peer + peer];
      vectors[peer] = offset < span.y ? values[(span.x + offset) / 16] : (uint4)0;
    }
#pragma unroll
    for (uint peer = 0; peer < VECTORS_PER_LINE; peer++)
      lines[first_peer + peer][1 + vector_index] = vectors[peer];
    barrier(CLK_LOCAL_MEM_FENCE);

    local uint4 *block = lines[item] + 1;
    const uint line_end = min(end, begin + line_offset + LINE_BYTES);
#pragma unroll 1
    for (uint base = begin + line_offset; base < line_end; base += 32, block += 2) {
      uint row_starts = 0, bit_planes[8], match_masks[PATTERN_GROUP_COUNT];
      for (; next_start < base + 32; next_start = row_offsets[++started_count])
        row_starts |= 1u << next_start % 32;
      transpose_bytes(block[0], block[1], bit_planes);
      advance_streams(&history, &rings, bit_planes, row_starts, (local const uchar *)block,
                      class_tables, match_masks);
      for (; next_end <= base + 32; next_end = row_offsets[++ended_count + 1]) {
        for (uint group = 0; group < PATTERN_GROUP_COUNT; group++)
          row_results[group] |= (match_masks[group] >> (next_end - 1) % 32 & 1) << ended_count;
      }
    }
    lines[item][0].w = lines[item][VECTORS_PER_LINE].w;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  if (is_idle) return;
  global uint *result_word = result + 2 + max_deferred_count + position / 32;
  for (uint group = 0; group < PATTERN_GROUP_COUNT; group++) {
    const uint matches = bitselect(row_results[group], empty_row_results[group], empty_row_mask);
    if (matches != 0)
      atomic_or(result_word + (size_t)bitmap_indices[group] * ((row_count + 31) / 32),
                matches << position % 32);
  }
}
