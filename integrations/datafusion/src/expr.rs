//! The expression that replaces the patterns on one operand.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::error::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{Count, Time};
use fletchgen_runtime::Filter;

use crate::to_datafusion_error;

/// A filter and its metrics.
pub(crate) struct Matcher {
    pub filter: Filter,
    /// The text of the replaced expression.
    pub text: String,
    pub time: Time,
    pub row_count: Count,
}

#[derive(Clone)]
pub(crate) struct MatchExpr {
    pub operand: Arc<dyn PhysicalExpr>,
    pub matcher: Arc<Matcher>,
}

impl PhysicalExpr for MatchExpr {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, schema: &Schema) -> Result<bool> {
        self.operand.nullable(schema)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let column = self.operand.evaluate(batch)?.into_array(batch.num_rows())?;
        let Matcher { filter, time, row_count, .. } = &*self.matcher;
        row_count.add(column.len());
        let _timer = time.timer();
        Ok(ColumnarValue::Array(Arc::new(
            filter.masks(&column).map_err(to_datafusion_error)?.remove(0),
        )))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.operand]
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Self { operand: children.remove(0), matcher: self.matcher.clone() }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for MatchExpr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "fletchgen({})", self.matcher.text)
    }
}

impl fmt::Debug for MatchExpr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for MatchExpr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.matcher, &other.matcher) && self.operand.eq(&other.operand)
    }
}

impl Eq for MatchExpr {}

impl Hash for MatchExpr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.operand, &self.matcher.text).hash(state);
    }
}
