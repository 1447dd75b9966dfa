//! `fletchgen generate`

mod custom;

use std::path::{Path, PathBuf};

use fletchgen::{
    CustomKernel, Design, Error, Hdl, Kernel, LoadableDesign, ParquetDesign, Result, Settings,
    Spec, StreamDesign,
};
use fletchgen_runtime::{Diagnostic, Query, Subject, column};
use fletchgen_scan::read_matchable_schema;

use self::custom::CustomArgs;
use super::console::print_text;
use super::parsers::create_enum_parser;
use super::patterns::PatternArgs;
use super::settings::SettingsArgs;
use super::summary::Summary;

/// Generate the VHDL of a filter, or the readers, writers and registers for a custom kernel
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("kind").args(["spec", "column", "kernel_name", "loadable", "input_format"]).multiple(true).required(true))]
pub struct Args {
    /// A YAML spec
    #[arg(value_name = "SPEC.yaml", conflicts_with_all = ["column", "PatternArgs"])]
    spec: Option<PathBuf>,

    /// A data file from which to read the schema. A custom kernel can have several
    #[arg(long = "schema", value_name = "FILE", required_unless_present_any = ["spec", "loadable", "input_format"])]
    schema_files: Vec<PathBuf>,

    /// The column to match, or a path such as request.url
    #[arg(long, value_name = "NAME")]
    column: Option<String>,

    /// The output directory. Only files that fletchgen wrote there are overwritten
    #[arg(long = "out", short = 'o', value_name = "DIR")]
    output_directory: PathBuf,

    /// The kernel's input: Arrow columns in memory, compressed Parquet pages, or one AXI4-Stream
    /// packet per row. A stream needs no schema, and has one result bit per pattern [default: arrow]
    #[arg(long, value_name = "FORMAT", value_parser = create_enum_parser::<InputFormat>())]
    input_format: Option<InputFormat>,

    /// The number of Parquet pages that the kernel decodes at a time: 1 to 64 [default: 24, or 22
    /// with --loadable, on a 512-bit bus, and in proportion on a narrower bus]
    #[arg(long = "page-lanes", value_name = "N")]
    page_lane_count: Option<u32>,

    /// Match the packets of a stream as bytes instead of UTF-8 text
    #[arg(long, conflicts_with_all = ["spec", "schema_files"])]
    binary: bool,

    /// The language of the kernel. Verilog is written in addition to the VHDL, and needs GHDL
    #[arg(long, default_value_t, value_parser = create_enum_parser::<Hdl>())]
    hdl: Hdl,

    /// Generate a filter whose patterns the host loads at run time
    #[arg(long, conflicts_with_all = ["spec", "max_luts", "PatternArgs", "CustomArgs"])]
    loadable: bool,

    /// The capacity of a loadable filter, in banks of about 30 pattern bytes each [default: 4, or 3
    /// for Parquet pages]
    #[arg(long = "banks", value_name = "N")]
    bank_count: Option<u32>,

    #[command(flatten)]
    patterns: PatternArgs,

    #[command(flatten)]
    settings: SettingsArgs,

    #[command(flatten)]
    custom: CustomArgs,
}

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum InputFormat {
    Arrow,
    Parquet,
    AxiStream,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let takes_pages = self.input_format == Some(InputFormat::Parquet);
        if self.page_lane_count.is_some() && !takes_pages {
            let message = "--page-lanes requires --input-format parquet";
            return Err(Error::InvalidArgument(message.into()));
        } else if self.input_format == Some(InputFormat::AxiStream) {
            return self.generate_stream_matcher();
        } else if self.binary {
            return Err(Error::InvalidArgument(
                "--binary requires --input-format axi-stream".into(),
            ));
        } else if self.spec.is_none() && self.schema_files.is_empty() && !self.loadable {
            let format = if takes_pages { "parquet" } else { "arrow" };
            let message =
                format!("--input-format {format} requires a spec, --schema or --loadable");
            return Err(Error::InvalidArgument(message.into()));
        }
        let default_bank_count = match takes_pages {
            true => ParquetDesign::DEFAULT_BANK_COUNT,
            false => LoadableDesign::DEFAULT_BANK_COUNT,
        };
        let loadable_settings = match &self.spec {
            Some(spec) => LoadableDesign::read_spec_settings(spec, default_bank_count)?,
            None => self.loadable.then(|| (default_bank_count, Settings::default())),
        };
        if let Some((bank_count, settings)) = loadable_settings {
            return self.generate_loadable_filter(bank_count, settings);
        } else if self.bank_count.is_some() {
            return Err(Error::InvalidArgument("--banks requires --loadable".into()));
        }
        let custom_kernel = match (&self.spec, &self.column, &self.settings.kernel_name) {
            (Some(spec), ..) => fletchgen::read_custom_spec(spec)?,
            (None, None, Some(name)) if self.patterns.is_empty() => {
                Some(CustomKernel::new(name, Vec::new()))
            }
            _ => None,
        };
        match custom_kernel {
            Some(_) if takes_pages => Err(Error::InvalidArgument(
                "--input-format parquet generates a filter, not a custom kernel".into(),
            )),
            Some(kernel) => self.generate_custom_kernel(kernel),
            None => self.generate_fixed_filter(),
        }
    }

    /// A loadable filter does not depend on the column, so `--column` is only validated.
    fn generate_loadable_filter(self, default_bank_count: u32, settings: Settings) -> Result<()> {
        self.reject_custom_flags()?;
        for path in &self.schema_files {
            match &self.column {
                Some(name) => _ = read_value_type(path, name)?,
                None => _ = read_matchable_schema(path, &[], false)?,
            }
        }
        let bank_count = self.bank_count.unwrap_or(default_bank_count);
        if self.input_format == Some(InputFormat::Parquet) {
            let settings = self.settings.apply_to_pages(settings)?;
            let design = ParquetDesign::new_loadable(bank_count, self.page_lane_count, settings)?;
            return write_parquet_kernel(&design, self.hdl, &self.output_directory);
        }
        let design = LoadableDesign::new(bank_count, self.settings.apply_to(settings))?;
        let mut summary = Summary::default();
        summary.add_loadable_design(&design);
        write_kernel(design.render(), self.hdl, &self.output_directory, &summary)
    }

    fn reject_custom_flags(&self) -> Result<()> {
        if self.schema_files.len() > 1 || self.custom != CustomArgs::default() {
            let message = "multiple schemas, --kernel-source, --external, --regs, --matcher and \
                           --profile apply only to a custom kernel";
            let help = "set --kernel-name, and omit --column and the patterns";
            return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
        }
        Ok(())
    }

    fn generate_fixed_filter(self) -> Result<()> {
        self.reject_custom_flags()?;
        let (query, settings) = match (self.spec, self.schema_files.first(), self.column) {
            (Some(spec), schema_file, _) => {
                let spec = Spec::read(&spec)?;
                (build_spec_query(&spec, schema_file)?, spec.settings())
            }
            (None, Some(path), Some(column)) => {
                let schema = read_matchable_schema(path, std::slice::from_ref(&column), false)?;
                let patterns = self.patterns.read_patterns()?;
                (patterns.into_column_query(&schema, &column)?, Settings::default())
            }
            _ => return Err(Error::InvalidArgument("the patterns require --column".into())),
        };
        if self.input_format == Some(InputFormat::Parquet) {
            let settings = self.settings.apply_to_pages(settings)?;
            let design = ParquetDesign::new(query, self.page_lane_count, settings)?;
            return write_parquet_kernel(&design, self.hdl, &self.output_directory);
        }
        let design = Design::new(query, self.settings.apply_to(settings))?;
        let mut summary = Summary::default();
        summary.add_fixed_design(&design);
        write_kernel(design.render(), self.hdl, &self.output_directory, &summary)
    }

    fn generate_stream_matcher(self) -> Result<()> {
        if self.loadable || self.bank_count.is_some() {
            let message = "--input-format axi-stream cannot be combined with --loadable or \
                           --banks: a stream matcher has no memory bus to load patterns from";
            return Err(Error::InvalidArgument(message.into()));
        } else if self.schema_files.len() > 1 || self.custom != CustomArgs::default() {
            let message = "--input-format axi-stream generates a matcher, and cannot be combined \
                           with multiple schemas or the flags of a custom kernel";
            return Err(Error::InvalidArgument(message.into()));
        }
        let (query, settings) = self.read_stream_query()?;
        let design = StreamDesign::new(query, self.settings.apply_to_stream(settings)?)?;
        let mut summary = Summary::default();
        summary.add_stream_design(&design);
        write_kernel(design.render(), self.hdl, &self.output_directory, &summary)
    }

    /// A schema is optional, and only determines whether the packets are text or binary.
    fn read_stream_query(&self) -> Result<(Query, Settings)> {
        let schema_file = self.schema_files.first();
        if let Some(spec) = &self.spec {
            let spec = Spec::read(spec)?;
            let query = match schema_file {
                None if !spec.has_schema() => spec.build_text_query()?,
                _ => build_spec_query(&spec, schema_file)?,
            };
            return Ok((query, spec.settings()));
        }
        let value_type = match (schema_file, &self.column) {
            (Some(path), Some(name)) => read_value_type(path, name)?,
            (Some(_), None) => {
                return Err(Error::InvalidArgument("--schema requires --column".into()));
            }
            (None, _) if self.binary => Subject::Binary,
            (None, _) => Subject::Text,
        };
        let query = self.patterns.read_patterns()?.into_per_pattern_query(value_type)?;
        Ok((query, Settings::default()))
    }

    fn generate_custom_kernel(self, mut kernel: CustomKernel) -> Result<()> {
        for path in &self.schema_files {
            kernel.schemas.push(fletchgen::read_named_schema(path)?);
        }
        let kernel = self.settings.apply_to_custom(kernel)?;
        let (manifest, report) =
            self.custom.generate_kernel(kernel, self.hdl, &self.output_directory)?;
        print_text(&(format_header(&manifest.top, &self.output_directory) + &report))
    }
}

/// Builds the query of `spec`. `schema_file` overrides the spec's schema.
fn build_spec_query(spec: &Spec, schema_file: Option<&PathBuf>) -> Result<Query> {
    let schema = match schema_file {
        Some(path) => read_matchable_schema(path, &spec.find_column_names()?, true)?,
        None => fletchgen::read_spec_schema(spec)?,
    };
    Ok(spec.build_query(&schema)?)
}

fn read_value_type(schema_file: &Path, column_name: &str) -> Result<Subject> {
    let schema = read_matchable_schema(schema_file, &[column_name.into()], false)?;
    let column = column::resolve_name(&schema, column_name)?;
    Ok(column::get_subject(column_name, column.field.data_type())?)
}

fn write_parquet_kernel(design: &ParquetDesign, hdl: Hdl, output_directory: &Path) -> Result<()> {
    let (kernel, mut summary) = (design.render(), Summary::default());
    summary.add_parquet_kernel(kernel.manifest());
    write_kernel(kernel, hdl, output_directory, &summary)
}

fn write_kernel(
    kernel: Kernel,
    hdl: Hdl,
    output_directory: &Path,
    summary: &Summary,
) -> Result<()> {
    let kernel = hdl.convert_kernel(kernel)?;
    kernel.write(output_directory)?;
    print_text(&(format_header(&kernel.manifest().top, output_directory) + summary.text()))
}

fn format_header(top_entity: &str, output_directory: &Path) -> String {
    format!("Wrote {top_entity} to {}\n", output_directory.display())
}
