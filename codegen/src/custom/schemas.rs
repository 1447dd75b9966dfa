//! Converts schemas with Fletcher's metadata into a kernel's batches.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Batch, Direction};

use super::metadata::{self, BUS_SPEC, IGNORE, MODE, NAME, PROFILE};
use crate::memory::MIN_BURST_BEATS;
use crate::{Error, Result, Settings};

/// Returns `schema` with `name` as its `fletcher_name`, unless it already has one.
pub fn with_default_name(mut schema: Schema, name: &str) -> Schema {
    if get_batch_name(&schema).is_none() {
        schema.metadata.insert(NAME.to_owned(), name.to_owned());
    }
    schema
}

/// Returns the batch name in the `fletcher_name` metadata of `schema`.
pub fn get_batch_name(schema: &Schema) -> Option<&String> {
    schema.metadata().get(NAME)
}

/// Returns the batches in Fletcher's order, without the ignored fields.
pub(super) fn build_batches(schemas: &[Schema], profile: bool) -> Result<Vec<Batch>> {
    let mut batches =
        schemas.iter().map(|schema| build_batch(schema, profile)).collect::<Result<Vec<_>>>()?;
    batches.sort_by(|left, right| left.name.cmp(&right.name));
    if let Some([batch, _]) = batches.array_windows().find(|[left, right]| left.name == right.name)
    {
        let name = &batch.name;
        return Err(Error::InvalidArgument(
            Diagnostic::new(format!("two schemas are named {name:?}"))
                .with_help(format!("set a unique {NAME} on each schema")),
        ));
    }
    if batches.is_empty() {
        return Err(Error::InvalidArgument("a kernel needs a schema".into()));
    }
    batches.sort_by_key(|batch| batch.mode);
    Ok(batches)
}

fn build_batch(schema: &Schema, profile: bool) -> Result<Batch> {
    let name = get_batch_name(schema).ok_or_else(|| {
        Error::InvalidArgument(format!("a schema needs the metadata {NAME}").into())
    })?;
    metadata::check_keys(schema.metadata().keys(), name, false)?;
    let mode =
        match schema.metadata().get(MODE).map(|mode| mode.trim().to_ascii_lowercase()).as_deref() {
            None | Some("read") => Direction::Read,
            Some("write") => Direction::Write,
            Some(invalid) => {
                return Err(Error::InvalidArgument(
                    format!("{MODE} of {name:?} must be read or write, not {invalid:?}").into(),
                ));
            }
        };
    let mut fields = prune_fields(schema.fields(), name)?;
    if fields.is_empty() {
        return Err(Error::InvalidArgument(
            format!("the schema {name:?} has no fields, or only ignored ones").into(),
        ));
    }
    for field in fields.iter_mut().filter(|_| profile) {
        field.metadata_mut().insert(PROFILE.to_owned(), "true".to_owned());
    }
    Ok(Batch { name: name.clone(), mode, fields: fields.into() })
}

fn prune_fields(fields: &Fields, parent_path: &str) -> Result<Vec<Field>> {
    let mut retained_fields: Vec<Field> = Vec::new();
    for field in fields {
        let path = format!("{parent_path}.{}", field.name());
        if metadata::read_flag(field, &path, IGNORE)? {
            continue;
        }
        if retained_fields.iter().any(|sibling| sibling.name() == field.name()) {
            return Err(Error::InvalidArgument(
                format!("several fields are named {path:?}").into(),
            ));
        }
        retained_fields.push(prune_field(field, &path)?);
    }
    Ok(retained_fields)
}

fn prune_field(field: &Field, path: &str) -> Result<Field> {
    metadata::check_keys(field.metadata().keys(), path, true)?;
    if field.name().contains('\0') {
        return Err(Error::InvalidArgument(
            format!(
                "the name {path:?} contains a NUL, which Arrow's C data interface cannot represent"
            )
            .into(),
        ));
    }
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(prune_fields(members, path)?.into()),
        data_type => map_child_fields(data_type, path, &mut prune_field)?,
    };
    Ok(field.clone().with_data_type(data_type))
}

/// Makes the fields at `paths` non-nullable.
pub(super) fn forbid_nulls(batches: &mut [Batch], paths: &[String]) {
    fn clear_nullability(field: &Field, path: &str, paths: &[String]) -> Field {
        let nested = map_child_fields(field.data_type(), path, &mut |field, path| {
            Ok(clear_nullability(field, path, paths))
        });
        let is_nullable = field.is_nullable() && paths.iter().all(|candidate| candidate != path);
        field
            .clone()
            .with_data_type(nested.expect("the transform is infallible"))
            .with_nullable(is_nullable)
    }
    for Batch { name, fields, .. } in batches {
        *fields = fields
            .iter()
            .map(|field| clear_nullability(field, &format!("{name}.{}", field.name()), paths))
            .collect();
    }
}

/// Returns `data_type` with `transform` applied to each direct child field.
fn map_child_fields(
    data_type: &DataType,
    parent_path: &str,
    transform: &mut dyn FnMut(&Field, &str) -> Result<Field>,
) -> Result<DataType> {
    let mut transform_child = |field: &FieldRef| {
        transform(field, &format!("{parent_path}.{}", field.name())).map(Arc::new)
    };
    Ok(match data_type {
        DataType::List(item) => DataType::List(transform_child(item)?),
        DataType::LargeList(item) => DataType::LargeList(transform_child(item)?),
        DataType::FixedSizeList(item, size) => {
            DataType::FixedSizeList(transform_child(item)?, *size)
        }
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(transform_child).collect::<Result<_>>()?)
        }
        DataType::Dictionary(keys, values) => {
            let values = map_child_fields(values, &format!("{parent_path}.dictionary"), transform)?;
            DataType::Dictionary(keys.clone(), Box::new(values))
        }
        _ => data_type.clone(),
    })
}

/// The settings of the bus that the schemas' `fletcher_bus_spec` metadata specifies.
pub(super) struct BusSpec {
    pub width: u32,
    /// The largest power of two that exceeds the maximum burst length of no schema.
    pub max_burst_beats: u32,
}

/// Combines the `fletcher_bus_spec` metadata of `schemas`. `width` overrides their bus widths.
pub(super) fn resolve_bus_spec(schemas: &[Schema], width: Option<u32>) -> Result<BusSpec> {
    let (mut widths, mut max_burst_beats) = (Vec::new(), u32::MAX);
    for spec in schemas.iter().filter_map(|schema| schema.metadata().get(BUS_SPEC)) {
        let numbers: Result<Vec<u32>, _> =
            spec.split(',').map(|number| number.trim().parse()).collect();
        match numbers.as_deref() {
            Ok(&[64, spec_width, 4..=8, 1, burst_beats @ MIN_BURST_BEATS..=u32::MAX]) => {
                widths.push(spec_width);
                max_burst_beats = max_burst_beats.min(1 << burst_beats.ilog2());
            }
            _ if width.is_some() => {}
            _ => {
                let message = format!(
                    "{BUS_SPEC} is {spec:?}, but the bus has 64-bit addresses, \
                     and bursts of every length from 1 to at least {MIN_BURST_BEATS} beats"
                );
                let help = "write 64,WIDTH,8,1,16";
                return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
            }
        }
    }
    widths.dedup();
    let width = match (width, &widths[..]) {
        (Some(width), _) | (None, &[width]) => width,
        (None, []) => Settings::default().bus_width,
        _ => {
            let message = format!("the schemas share one bus, but specify widths of {widths:?}");
            return Err(Error::InvalidArgument(message.into()));
        }
    };
    Ok(BusSpec { width, max_burst_beats })
}
