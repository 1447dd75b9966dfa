//! Compiles byte sets to Boolean expressions over the eight bit planes, sharing common terms.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use fletchgen_regex::expr::ByteSet;

#[derive(Default)]
pub(super) struct ByteClassLogic {
    /// The statements that define the terms.
    pub statements: String,
    /// The expression of each term, by first bit, bit count and truth table.
    terms: HashMap<(u32, u32, u32), String>,
}

impl ByteClassLogic {
    /// Returns a sum of products for `set`. High nibbles with the same set of low nibbles share one
    /// product.
    pub fn render_expression(&mut self, set: ByteSet) -> String {
        let mut low_masks = [0; 16];
        set.iter().for_each(|byte| low_masks[usize::from(byte / 16)] |= 1 << (byte % 16));
        let mut high_masks = BTreeMap::<u32, u32>::new();
        for (nibble, low_mask) in low_masks.into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
            *high_masks.entry(low_mask).or_default() |= 1 << nibble;
        }
        let products = high_masks.into_iter().map(|(low_mask, high_mask)| {
            let high_term = self.render_term(4, 4, high_mask);
            format!("({high_term} & {})", self.render_term(0, 4, low_mask))
        });
        products.reduce(|sum, product| sum + " | " + &product).unwrap_or("0u".into())
    }

    /// Returns an expression for the function of `bit_count` bits, starting at `first_bit`, that
    /// has `truth_table`. The function is decomposed by Shannon expansion on its highest bit.
    fn render_term(&mut self, first_bit: u32, bit_count: u32, truth_table: u32) -> String {
        if bit_count == 0 {
            return if truth_table == 0 { "0u" } else { "~0u" }.into();
        }
        let key = (first_bit, bit_count, truth_table);
        if let Some(expression) = self.terms.get(&key) {
            return expression.clone();
        }
        let half_length = 1 << (bit_count - 1);
        let [if_clear, if_set] = [truth_table % (1 << half_length), truth_table >> half_length]
            .map(|cofactor| self.render_term(first_bit, bit_count - 1, cofactor));
        let bit_plane = format!("bit_planes[{}]", first_bit + bit_count - 1);
        let expression = match (&*if_clear, &*if_set) {
            _ if if_clear == if_set => return if_clear,
            ("0u", "~0u") => bit_plane,
            ("~0u", "0u") => format!("~{bit_plane}"),
            _ => {
                let name = format!("term{}", self.terms.len());
                let _ = writeln!(
                    self.statements,
                    "  const uint {name} = (~{bit_plane} & {if_clear}) | ({bit_plane} & {if_set});"
                );
                name
            }
        };
        self.terms.insert(key, expression.clone());
        expression
    }
}
