//! One K-means iteration on lists of coordinates. Each new centroid is its cluster's `sums` divided
//! by its `size`.

use std::sync::Arc;

use arrow_arith::{aggregate, numeric};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int16Type, Int64Type, UInt32Type};
use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch};
use arrow_ord::cmp::{eq, lt};
use arrow_select::filter::filter;
use arrow_select::zip::zip;
use fletchgen_runtime::custom::{Accelerator, Report};

use crate::{Result, TIMEOUT, check_equal};

type Point = [i16; 3];

fn create_batch(points: &[Point]) -> Result<RecordBatch> {
    let lists = ListArray::from_iter_primitive::<Int16Type, _, _>(
        points.iter().map(|point| Some(point.map(Some))),
    );
    Ok(RecordBatch::try_from_iter([("coords", Arc::new(lists) as _)])?)
}

pub fn run(accelerator: &Accelerator) -> Result<Report> {
    let mut rng = fastrand::Rng::with_seed(5);
    let points: Vec<Point> = (0..20_000).map(|_| std::array::from_fn(|_| rng.i16(..))).collect();
    let centroids = &points[..5];

    let mut job = accelerator.job();
    job.queue("points", &create_batch(&points)?)?.queue("centroids", &create_batch(centroids)?)?;
    let report = accelerator.start(&job)?.wait(TIMEOUT)?;
    let clusters = report.batch("clusters")?;

    let extract_axis =
        |axis_index: usize| points.iter().map(|point| i64::from(point[axis_index])).collect();
    let axes: [Int64Array; 3] = std::array::from_fn(extract_axis);
    let nearest = find_nearest_centroids(&axes, centroids)?;
    check_equal(clusters.num_rows(), centroids.len())?;
    for cluster_index in 0..centroids.len() {
        let members = eq(&nearest, &Int64Array::new_scalar(cluster_index as i64))?;
        check_equal(
            clusters["size"].as_primitive::<UInt32Type>().value(cluster_index) as usize,
            members.true_count(),
        )?;
        let sum_axis =
            |axis| Ok(aggregate::sum(filter(axis, &members)?.as_primitive::<Int64Type>()));
        let sums: Int64Array = axes.iter().map(|axis| sum_axis(axis)).collect::<Result<_>>()?;
        check_equal(clusters["sums"].as_list::<i32>().value(cluster_index).as_primitive(), &sums)?;
    }
    Ok(report)
}

/// Returns the index of each point's nearest centroid. A tie resolves to the lowest index.
fn find_nearest_centroids(axes: &[Int64Array], centroids: &[Point]) -> Result<ArrayRef> {
    let broadcast_value =
        |value: i64| Arc::new(Int64Array::from_value(value, axes[0].len())) as ArrayRef;
    let (mut nearest, mut min_distance) = (broadcast_value(0), broadcast_value(i64::MAX));
    for (index, centroid) in (0..).zip(centroids) {
        let mut distance = broadcast_value(0);
        for (axis, &coordinate) in axes.iter().zip(centroid) {
            let difference = numeric::sub(axis, &broadcast_value(coordinate.into()))?;
            distance = numeric::add(&distance, &numeric::mul(&difference, &difference)?)?;
        }
        let is_nearer = lt(&distance, &min_distance)?;
        (nearest, min_distance) = (
            zip(&is_nearer, &broadcast_value(index), &nearest)?,
            zip(&is_nearer, &distance, &min_distance)?,
        );
    }
    Ok(nearest)
}
