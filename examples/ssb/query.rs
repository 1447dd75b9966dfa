//! The queries, and their selection and hash table on the CPU.

use std::ops::{Range, RangeInclusive};

use crate::tables::{Date, Orders};

/// The hash table has `1 << SLOT_BITS` slots, which is over twice the number of dates.
pub const SLOT_BITS: u32 = 13;
pub const HASH_FACTOR: u32 = 0x9E37_79B1;

/// `sum(lo_extendedprice * lo_discount)` of the orders in these ranges, on these dates.
pub struct Query {
    pub name: String,
    pub discount: RangeInclusive<u32>,
    pub quantity: RangeInclusive<u32>,
    pub matches_date: fn(&Date) -> bool,
}

/// Returns queries 1.1 to 1.3, followed by variants of 1.1 with increasing selectivity.
pub fn create_queries() -> Vec<Query> {
    let create_query = |name: &str, discount, quantity, matches_date| Query {
        name: name.into(),
        discount,
        quantity,
        matches_date,
    };
    let is_in_1993: fn(&Date) -> bool = |date| date.year == 1993;
    let mut queries = vec![
        create_query("1.1", 1..=3, 0..=24, is_in_1993),
        create_query("1.2", 4..=6, 26..=35, |date| date.year_month == 199_401),
        create_query("1.3", 5..=7, 26..=35, |date| date.week == 6 && date.year == 1994),
    ];
    for (discount, quantity) in [(1, 1), (10, 1), (10, 5), (10, 15), (10, 30), (10, 50)] {
        let name = format!("discount <= {discount}, quantity <= {quantity}");
        queries.push(create_query(&name, 0..=discount, 0..=quantity, is_in_1993));
    }
    queries
}

impl Query {
    /// Returns the indices in `rows` whose discount and quantity are in the query's ranges.
    pub fn select_rows(&self, orders: &Orders, rows: Range<usize>) -> Vec<u32> {
        let is_in_range = |range: &RangeInclusive<u32>, value: u32| {
            value.wrapping_sub(*range.start()) <= range.end() - range.start()
        };
        let (mut selected, mut selected_count) = (vec![0; rows.len()], 0);
        let values = orders.discount[rows.clone()].iter().zip(&orders.quantity[rows.clone()]);
        for (row, (&discount, &quantity)) in (rows.start as u32..).zip(values) {
            // Branch-free, since the condition is unpredictable.
            selected[selected_count] = row;
            selected_count += usize::from(
                is_in_range(&self.discount, discount) & is_in_range(&self.quantity, quantity),
            );
        }
        selected.truncate(selected_count);
        selected
    }
}

/// A hash set of the date keys that a query selects, with linear probing. An empty slot is 0.
pub struct DateTable(pub Vec<u32>);

impl DateTable {
    pub fn new(query: &Query, dates: &[Date]) -> Self {
        let mut table = Self(vec![0; 1 << SLOT_BITS]);
        for date in dates.iter().filter(|date| (query.matches_date)(date)) {
            let slot = table.find_slot(date.key);
            table.0[slot] = date.key;
        }
        table
    }

    pub fn contains(&self, key: u32) -> bool {
        self.0[self.find_slot(key)] != 0
    }

    fn find_slot(&self, key: u32) -> usize {
        let mut slot = (key.wrapping_mul(HASH_FACTOR) >> (u32::BITS - SLOT_BITS)) as usize;
        while self.0[slot] != 0 && self.0[slot] != key {
            slot = (slot + 1) % (1 << SLOT_BITS);
        }
        slot
    }
}
