// The hash-join probe and the sum. The host prepends the definitions of GROUP, SLOT_BITS and
// HASH_FACTOR.

typedef global const uint *column;

// Returns the revenue of the order `row`. The price is read only if the date is in `table`.
static ulong compute_revenue(uint row, column table, column date, column price, column discount) {
  const uint key = date[row];
  uint slot = key * HASH_FACTOR >> (32 - SLOT_BITS);
  while (table[slot] != 0 && table[slot] != key) slot = (slot + 1) % (1 << SLOT_BITS);
  return table[slot] == 0 ? 0 : (ulong)price[row] * discount[row];
}

#define FOR_EACH(index, row_count) for (uint index = get_global_id(0); index < row_count; index += get_global_size(0))

// Each work-group writes one sum.
static void reduce_work_group(ulong sum, local ulong *item_sums, global ulong *sums) {
  item_sums[get_local_id(0)] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    for (uint item = 1; item < GROUP; item++) sum += item_sums[item];
    sums[get_group_id(0)] = sum;
  }
}

kernel void sum_gathered(global ulong *sums, uint row_count, column table, column date, column price,
                     column discount) {
  local ulong item_sums[GROUP];
  ulong sum = 0;
  FOR_EACH(row, row_count) sum += compute_revenue(row, table, date, price, discount);
  reduce_work_group(sum, item_sums, sums);
}

kernel void sum_indexed(global ulong *sums, uint row_count, column table, column date, column price,
                   column discount, column rows) {
  local ulong item_sums[GROUP];
  ulong sum = 0;
  FOR_EACH(index, row_count) sum += compute_revenue(rows[index], table, date, price, discount);
  reduce_work_group(sum, item_sums, sums);
}

kernel void select_and_sum(global ulong *sums, uint row_count, column table, column date, column price,
                      column discount, column quantity, uint min_discount, uint max_discount,
                      uint min_quantity, uint max_quantity) {
  local ulong item_sums[GROUP];
  ulong sum = 0;
  FOR_EACH(row, row_count) {
    if (discount[row] >= min_discount && discount[row] <= max_discount &&
        quantity[row] >= min_quantity && quantity[row] <= max_quantity)
      sum += compute_revenue(row, table, date, price, discount);
  }
  reduce_work_group(sum, item_sums, sums);
}
