//! The columns of the Star Schema Benchmark that its first three queries read.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::ScalarBuffer;
use fastrand::Rng;
use parquet::arrow::ArrowWriter;

use crate::Result;

pub type Column = ScalarBuffer<u32>;

pub struct Orders {
    pub date: Column,
    pub price: Column,
    pub discount: Column,
    pub quantity: Column,
}

#[derive(Clone, Copy)]
pub struct Date {
    /// The date as decimal digits, such as 19940131.
    pub key: u32,
    pub year: u32,
    pub year_month: u32,
    pub week: u32,
}

/// Returns every day from 1992 to 1998.
pub fn generate_dates() -> Vec<Date> {
    let generate_year = |year: u32| {
        let lengths =
            [31, 28 + u32::from(year.is_multiple_of(4)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let days = (1..)
            .zip(lengths)
            .flat_map(|(month, day_count)| (1..=day_count).map(move |day| (month, day)));
        (0..).zip(days).map(move |(day_of_year, (month, day))| {
            let year_month = 100 * year + month;
            Date { key: 100 * year_month + day, year, year_month, week: 1 + day_of_year / 7 }
        })
    };
    (1992..=1998).flat_map(generate_year).collect()
}

impl Orders {
    /// Generates uniform, independent values, as in the benchmark's own generator.
    pub fn generate(row_count: usize, dates: &[Date]) -> Self {
        let mut rng = Rng::with_seed(1);
        let mut generate_column = |generate_value: &dyn Fn(&mut Rng, usize) -> u32| {
            (0..row_count).map(|row| generate_value(&mut rng, row)).collect()
        };
        let quantity: Column = generate_column(&|rng, _| rng.u32(1..=50));
        Self {
            date: generate_column(&|rng, _| dates[rng.usize(..dates.len())].key),
            price: generate_column(&|rng, row| quantity[row] * rng.u32(90_000..=210_000)),
            discount: generate_column(&|rng, _| rng.u32(0..=10)),
            quantity,
        }
    }

    pub fn columns(&self) -> [&Column; 4] {
        [&self.date, &self.price, &self.discount, &self.quantity]
    }
}

/// Writes `lineorder.parquet` and `date.parquet`.
pub fn write_tables(directory: &Path, orders: &Orders, dates: &[Date]) -> Result<()> {
    let write_table = |table: &str, names: [&str; 4], columns: [Column; 4]| -> Result<()> {
        let columns = columns.map(|values| Arc::new(UInt32Array::new(values, None)) as ArrayRef);
        let batch = RecordBatch::try_from_iter(names.into_iter().zip(columns))?;
        let file = File::create(directory.join(table).with_extension("parquet"))?;
        let mut writer = ArrowWriter::try_new(file, batch.schema(), None)?;
        writer.write(&batch)?;
        Ok(writer.close().map(drop)?)
    };
    std::fs::create_dir_all(directory)?;
    let names = ["lo_orderdate", "lo_extendedprice", "lo_discount", "lo_quantity"];
    write_table("lineorder", names, orders.columns().map(Column::clone))?;
    let fields: [fn(&Date) -> u32; 4] =
        [|date| date.key, |date| date.year, |date| date.year_month, |date| date.week];
    let names = ["d_datekey", "d_year", "d_yearmonthnum", "d_weeknuminyear"];
    write_table("date", names, fields.map(|field| dates.iter().map(field).collect()))
}
