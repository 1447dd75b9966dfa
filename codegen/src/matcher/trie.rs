//! Encodes a character set as the three tables of `char_trie.vhd`.

use fletchgen_regex::expr::CharSet;
use indexmap::IndexSet;

pub(crate) struct Trie {
    /// One page index per 4,096 code points.
    pub directory: Vec<usize>,
    /// One leaf index per 64 code points. Page 0 is empty.
    pub pages: IndexSet<[usize; 64]>,
    /// One bit per code point. Leaf 0 is empty.
    pub leaves: IndexSet<u64>,
}

impl Trie {
    pub fn new(set: &CharSet) -> Self {
        let max_code_point = set.ranges().last().map_or(0, |&(_, last)| last as usize);
        let mut bitmap = vec![[0_u64; 64]; max_code_point / 4096 + 1];
        for code_point in set
            .ranges()
            .iter()
            .flat_map(|&(first, last)| first..=last)
            .map(|character| character as usize)
        {
            bitmap[code_point / 4096][code_point / 64 % 64] |= 1 << (code_point % 64);
        }
        let (mut pages, mut leaves) = (IndexSet::from([[0; 64]]), IndexSet::from([0]));
        let directory = bitmap
            .into_iter()
            .map(|page| pages.insert_full(page.map(|leaf| leaves.insert_full(leaf).0)).0);
        Self { directory: directory.collect(), pages, leaves }
    }
}
