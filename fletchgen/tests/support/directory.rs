//! A temporary working directory for the `fletchgen` binary, with helpers to read and write files.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::properties::WriterProperties;

use super::{CommandOutput, capture_output};

pub const COLUMNAR_EXTENSIONS: [&str; 3] = ["parquet", "arrow", "arrows"];

pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn list_file_names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes `script` to the executable file `bin/{name}`, as a fake of an external tool.
    pub fn write_fake_tool(&self, name: &str, script: &str) {
        let path = self.path("bin").join(name);
        fs::create_dir_all(self.path("bin")).unwrap();
        fs::write(&path, script).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn read_json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Writes `batches` in the format that the extension of `name` selects.
    pub fn write_table(&self, name: &str, batches: &[RecordBatch]) {
        self.write(name, "");
        let (file, schema) = (File::create(self.path(name)).unwrap(), batches[0].schema());
        macro_rules! write_batches {
            ($writer:expr) => {{
                let mut writer = $writer.unwrap();
                batches.iter().for_each(|batch| writer.write(batch).unwrap());
                writer.finish().unwrap();
            }};
        }
        match name.rsplit('.').next() {
            Some("parquet") => write_batches!(ArrowWriter::try_new(file, schema, None)),
            Some("arrow") => write_batches!(FileWriter::try_new(file, &schema)),
            _ => write_batches!(StreamWriter::try_new(file, &schema)),
        }
    }

    pub fn write_parquet(&self, name: &str, batch: &RecordBatch, properties: WriterProperties) {
        let file = File::create(self.path(name)).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
        writer.write(batch).unwrap();
        writer.close().unwrap();
    }

    pub fn read_table(&self, name: &str) -> RecordBatch {
        let file = File::open(self.path(name)).unwrap();
        let reader: Box<dyn RecordBatchReader> = match name.rsplit('.').next() {
            Some("parquet") => Box::new(ParquetRecordBatchReader::try_new(file, 1024).unwrap()),
            Some("arrow") => Box::new(FileReader::try_new(file, None).unwrap()),
            _ => Box::new(StreamReader::try_new(file, None).unwrap()),
        };
        let schema = reader.schema();
        let batches: Vec<_> = reader.map(Result::unwrap).collect();
        arrow_select::concat::concat_batches(&schema, &batches).unwrap()
    }

    /// Returns a `fletchgen` command that runs in this directory. `arguments` is split at spaces.
    pub fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fletchgen"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.env_remove("FLETCHGEN_BACKEND").env_remove("FLETCHGEN_KERNEL");
        command
    }

    /// Returns a `fletchgen filter` command with `arguments` and with piped standard streams.
    pub fn create_filter_command(&self, arguments: &str) -> Command {
        let mut command = self.create_command(&format!("filter {arguments}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run_filter(&self, arguments: &str) -> CommandOutput {
        capture_output(&mut self.create_filter_command(arguments))
    }

    pub fn run_filter_with_stdin(&self, stdin: &[u8], arguments: &str) -> CommandOutput {
        let mut child = self.create_filter_command(arguments).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        CommandOutput::from_output(output)
    }
}
