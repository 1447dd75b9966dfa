//! Runs TPC-H query 6 on generated data.

use std::sync::Arc;

use arrow_arith::{aggregate, boolean, numeric};
use arrow_array::cast::AsArray;
use arrow_array::types::Decimal64Type;
use arrow_array::{ArrayRef, Date32Array, Decimal64Array, RecordBatch, Scalar};
use arrow_ord::cmp::{gt_eq, lt, lt_eq};
use arrow_select::filter::filter;
use fletchgen_runtime::custom::{Accelerator, Report};
use tpchgen::generators::{LineItem, LineItemGenerator};

use crate::{Result, TIMEOUT, check_equal};

const SCALE_FACTOR: f64 = 0.01;
/// The year 1994 as a half-open range, in days since 1970.
const DATE_RANGE: [i32; 2] = [8766, 9131];
/// The inclusive range of discounts, in hundredths.
const DISCOUNT_RANGE: [i64; 2] = [5, 7];
/// The exclusive upper bound of the quantity, in hundredths.
const QUANTITY_LIMIT: i64 = 2400;

fn create_decimals(hundredths: impl IntoIterator<Item = i64>) -> Result<ArrayRef> {
    Ok(Arc::new(Decimal64Array::from_iter_values(hundredths).with_precision_and_scale(15, 2)?))
}

pub fn run(accelerator: &Accelerator) -> Result<Report> {
    let items: Vec<_> = LineItemGenerator::new(SCALE_FACTOR, 1, 1).iter().collect();
    let create_column =
        |get_value: fn(&LineItem) -> i64| create_decimals(items.iter().map(get_value));
    let dates =
        Date32Array::from_iter_values(items.iter().map(|item| item.l_shipdate.to_unix_epoch()));
    let batch = RecordBatch::try_from_iter([
        ("quantity", create_column(|item| 100 * item.l_quantity)?),
        ("price", create_column(|item| item.l_extendedprice.into_inner())?),
        ("discount", create_column(|item| item.l_discount.into_inner())?),
        ("shipdate", Arc::new(dates)),
    ])?;

    let mut job = accelerator.job();
    job.queue("lineitem", &batch)?.set_register("quantity_limit", QUANTITY_LIMIT)?;
    job.set_register("date_start", DATE_RANGE[0])?.set_register("date_end", DATE_RANGE[1])?;
    job.set_register("discount_min", DISCOUNT_RANGE[0])?
        .set_register("discount_max", DISCOUNT_RANGE[1])?;
    let report = accelerator.start(&job)?.wait(TIMEOUT)?;

    let create_scalar = |hundredths| create_decimals([hundredths]).map(Scalar::new);
    let conditions = [
        lt(&batch["shipdate"], &Date32Array::new_scalar(DATE_RANGE[1]))?,
        gt_eq(&batch["discount"], &create_scalar(DISCOUNT_RANGE[0])?)?,
        lt_eq(&batch["discount"], &create_scalar(DISCOUNT_RANGE[1])?)?,
        lt(&batch["quantity"], &create_scalar(QUANTITY_LIMIT)?)?,
    ];
    let first_condition = gt_eq(&batch["shipdate"], &Date32Array::new_scalar(DATE_RANGE[0]))?;
    let selected = conditions
        .iter()
        .try_fold(first_condition, |mask, condition| boolean::and(&mask, condition))?;
    let revenues = filter(&numeric::mul(&batch["price"], &batch["discount"])?, &selected)?;
    check_equal(
        Some(report.result().cast_signed()),
        aggregate::sum(revenues.as_primitive::<Decimal64Type>()),
    )?;
    Ok(report)
}
