//! The input bytes of a test bench.

#[derive(Default)]
pub(super) struct MemoryImage {
    pub segments: Vec<Segment>,
    pub byte_count: u32,
}

pub(super) struct Segment {
    pub label: String,
    pub bytes: Vec<u8>,
}

impl MemoryImage {
    /// Appends `rows` without padding, and returns their Arrow offsets relative to the first row.
    pub fn append_rows(&mut self, column_index: usize, rows: &[Vec<u8>]) -> Vec<u32> {
        let (start, mut offsets) = (self.byte_count, vec![0]);
        for (row_index, row) in rows.iter().enumerate() {
            let text = String::from_utf8_lossy(row);
            self.append_bytes(
                format!("Column {column_index}, row {row_index}: {text}"),
                row.clone(),
            );
            offsets.push(self.byte_count - start);
        }
        offsets
    }

    /// Appends little-endian `words` at an aligned offset, and returns that offset.
    pub fn append_words(&mut self, label: String, words: &[u32]) -> u32 {
        let start = self.byte_count.next_multiple_of(4);
        if start > self.byte_count {
            self.append_bytes("Padding".into(), vec![0; (start - self.byte_count) as usize]);
        }
        self.append_bytes(label, words.iter().flat_map(|word| word.to_le_bytes()).collect());
        start
    }

    pub fn append_bytes(&mut self, label: String, bytes: Vec<u8>) {
        self.byte_count += bytes.len() as u32;
        self.segments.push(Segment { label, bytes });
    }
}
