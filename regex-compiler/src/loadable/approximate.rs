//! Over-approximates branches that exceed the capacity of the matcher by a set of needles. A needle
//! is a sequence of byte classes, and every match contains at least one of the needles.

use super::{Branch, Item};
use crate::expr::ByteSet;

type Needle = Vec<ByteSet>;

const STEPS_PER_CELL: usize = 4;
/// A needle of this length is selective enough that merging needles is preferable to shortening
/// them further.
const SELECTIVE_LENGTH: usize = 2 * STEPS_PER_CELL;

/// Returns a branch of at most `max_cell_count` cells that matches every row that one of `branches`
/// matches.
pub(super) fn over_approximate(branches: &[Branch], max_cell_count: usize) -> Branch {
    // The last cell propagates a match to the end of the row.
    let free_cell_count = max_cell_count - 1;
    let mut needles: Vec<_> =
        branches.iter().flat_map(|branch| select_needles(&branch.items)).collect();
    let length = (free_cell_count / needles.len() * STEPS_PER_CELL)
        .max(SELECTIVE_LENGTH)
        .min(free_cell_count * STEPS_PER_CELL);
    needles.iter_mut().for_each(|needle| *needle = select_rarest_window(needle, length).to_vec());
    needles.sort_by_cached_key(|needle| {
        (needle.len(), needle.iter().map(|class| class.iter().next()).collect::<Vec<_>>())
    });
    needles.dedup();

    let count_cells = |needles: &[Needle]| {
        needles.iter().map(|needle| needle.len().div_ceil(STEPS_PER_CELL)).sum::<usize>()
    };
    let candidates = (1..).map(|merge_level: usize| {
        needles
            .chunks(merge_level + merge_level * merge_level / 16)
            .map(merge_needles)
            .collect::<Vec<_>>()
    });
    let needles = { candidates }
        .find(|needles| count_cells(needles) <= free_cell_count)
        .expect("a single needle does not exceed the cell limit");
    let group =
        needles.into_iter().map(|needle| needle.into_iter().map(Item::single_byte).collect());
    Branch { items: vec![Item::Group(group.collect())], ..Branch::default() }
}

/// Returns a needle that matches a prefix of each of `needles`. The first needle must be the
/// shortest.
fn merge_needles(needles: &[Needle]) -> Needle {
    (0..needles[0].len())
        .map(|index| needles.iter().fold(ByteSet::EMPTY, |union, needle| union | needle[index]))
        .collect()
}

/// Returns the estimated fraction of the positions in text at which `needle` matches.
fn estimate_match_rate(needle: &[ByteSet]) -> f64 {
    needle
        .iter()
        .map(|class| f64::min(f64::from((*class & ByteSet::ASCII).len().max(1)) / 24.0, 1.0))
        .product()
}

fn select_rarest_window(needle: &[ByteSet], length: usize) -> &[ByteSet] {
    needle
        .windows(length)
        .min_by(|left, right| estimate_match_rate(left).total_cmp(&estimate_match_rate(right)))
        .unwrap_or(needle)
}

/// Returns the most selective needles for `items`: either one run of single-byte steps, or the
/// needles of a group extended by the runs on both sides.
fn select_needles(items: &[Item]) -> Vec<Needle> {
    let collect_run = |items: &mut dyn Iterator<Item = &Item>| {
        items.map_while(Item::as_single_byte).collect::<Needle>()
    };
    let runs = items
        .split(|item| item.as_single_byte().is_none())
        .map(|items| vec![collect_run(&mut items.iter())]);
    let groups = items.iter().enumerate().filter_map(|(index, item)| {
        let Item::Group(branches) = item else { return None };
        let mut prefix = collect_run(&mut items[..index].iter().rev().take(SELECTIVE_LENGTH));
        prefix.reverse();
        let mut suffix = collect_run(&mut items[index + 1..].iter().take(SELECTIVE_LENGTH));
        if let Some(&Item::Step { bytes, optional: false, .. }) =
            items.get(index + 1 + suffix.len())
        {
            suffix.push(bytes);
        }
        let select_with_context = |branch: &[Item]| {
            let to_items =
                |needle: &Needle| needle.iter().copied().map(Item::single_byte).collect::<Vec<_>>();
            select_needles(&[&to_items(&prefix), branch, &to_items(&suffix)].concat())
        };
        Some(branches.iter().flat_map(|branch| select_with_context(branch)).collect())
    });
    let sum_match_rates = |needles: &Vec<Needle>| {
        needles
            .iter()
            .map(|needle| estimate_match_rate(&needle[..needle.len().min(SELECTIVE_LENGTH)]))
            .sum::<f64>()
    };
    runs.chain(groups)
        .min_by(|left, right| sum_match_rates(left).total_cmp(&sum_match_rates(right)))
        .expect("`split` yields at least one slice")
}
