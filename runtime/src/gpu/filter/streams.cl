// The operations of a bit-stream program. A word covers 32 input bytes: bit j belongs to byte j.

#define INLINE static inline __attribute__((always_inline))

// The word of `stream` that is `age` words before the current word, in that stream's ring buffer.
#define RING_WORD(stream, age) \
  rings->stream[(history->word_count - age) % (sizeof rings->stream / sizeof(uint))]

// Returns the current word of a stream that is delayed by `delay_bytes`, from 1 to 31.
INLINE uint delay_stream(uint word, uint previous_word, uint delay_bytes) {
  return word << delay_bytes | previous_word >> (32 - delay_bytes);
}

// Returns s, where s[j] = enter[j] or (stay[j] and s[j - 1]). That is an addition's carry chain.
INLINE uint compute_run(uint enter, uint stay, uint previous_word) {
  const uint propagate = enter | stay;
  return enter | (propagate & ~(propagate + enter + (previous_word >> 31)));
}

// Returns s, where s[j] = enter[j] or (stay[j] and s[j - stride]), by recursive doubling.
// `carry_in` contains the markers from earlier words.
INLINE uint compute_strided_run(uint enter, uint stay, uint carry_in, uint stride) {
  uint markers = enter | (stay & carry_in);
  for (uint shift = stride; shift < 32; shift *= 2) {
    markers |= stay & markers << shift;
    stay &= stay << shift;
  }
  return markers;
}

// Sets a loop's `state` to `markers`, and returns the markers that were not set before.
INLINE uint update_loop_state(uint *state, uint markers) {
  const uint new_markers = markers & ~*state;
  *state = markers;
  return new_markers;
}

// Returns the positions at which at most `limit` ticks have occurred since the last `enter` marker.
// `countdown` is the number of remaining ticks plus 1, or 0 if no marker is active.
INLINE uint compute_tick_window(uint enter, uint tick, uint limit, uint *countdown) {
  uint window = 0, remaining_mask = ~0u;
  for (;;) {
    if (*countdown > 0) {
      uint ticks = tick & remaining_mask;
      if (popcount(ticks) < *countdown) {
        *countdown -= popcount(ticks);
        window |= remaining_mask;
      } else {
        while (--*countdown > 0) ticks &= ticks - 1;
        window |= remaining_mask & ~ticks & (ticks - 1);
      }
    }
    const uint entries = enter & remaining_mask;
    if (entries == 0) return window;
    // Of the markers that entered inside the window, the last one extends the window furthest.
    const uint entry = entries & window ? 0x80000000u >> clz(entries & window) : entries & -entries;
    window |= entry;
    remaining_mask = -entry ^ entry;
    *countdown = limit + 1;
  }
}

// `char_ends` marks the last byte of each UTF-8 character of `width` bytes in `text`. Returns the
// markers of the characters whose code point has its bit set in `table`.
INLINE uint match_char_class(uint char_ends, uint width, local const uchar *text,
                             global const uint *table, uint table_word_count) {
  uint matches = 0;
  while (char_ends != 0) {
    const uint position = 31 - clz(char_ends);
    local const uchar *bytes = text + position + 1 - width;
    uint code_point = bytes[0] & 0x7F >> width;
    for (uint index = 1; index < width; index++) code_point = code_point << 6 | (bytes[index] & 63);
    if (code_point / 32 < table_word_count)
      matches |= (table[code_point / 32] >> code_point % 32 & 1) << position;
    char_ends ^= 1u << position;
  }
  return matches;
}
