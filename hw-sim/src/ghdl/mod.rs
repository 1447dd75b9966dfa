//! GHDL: analysis, synthesis to Verilog, and simulation in a child process.

mod sources;

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use fletchgen_runtime::{Diagnostic, Error, Result};

pub(crate) use self::sources::Sources;
use self::sources::WorkDirectory;
use crate::pins::{Circuit, INPUT_WORDS, Inputs, Outputs};
use crate::tools::{GHDL, GHDL_LANGUAGE_FLAGS};
use crate::waveform::is_ghw_file;
use crate::wrap_error;

/// The maximum time that GHDL may take to start, or to simulate one cycle.
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);

/// A GHDL process that reads one line of input pins per cycle, and writes one line of output pins.
pub(crate) struct Ghdl {
    child: Child,
    socket: BufReader<UnixStream>,
    work_directory: WorkDirectory,
}

impl Ghdl {
    pub fn start(sources: Sources, waveform: Option<&Path>) -> Result<Self> {
        let ghdl = GHDL.require_installation()?;
        let sources = sources.with_file("bench.vhd", include_str!("../harness/bench.vhd").into());
        let work_directory = sources.analyze(&ghdl)?;
        let mut command = ghdl.create_command(work_directory.path());
        // Registers are undefined until first written, which would trigger numeric_std's
        // assertions.
        command.arg("--elab-run").args(GHDL_LANGUAGE_FLAGS);
        command.args(["fletchgen_bench", "--ieee-asserts=disable", "--max-stack-alloc=0"]);
        if let Some(path) = waveform {
            let flag = if is_ghw_file(path) { "--wave=" } else { "--vcd=" };
            command.arg([OsStr::new(flag), path.as_os_str()].join(OsStr::new("")));
        }
        let (child, socket) =
            spawn_with_socket(command).map_err(|source| wrap_error("cannot run GHDL", source))?;
        Ok(Self { child, socket: BufReader::new(socket), work_directory })
    }

    fn send_request(&mut self, request: &str) -> std::io::Result<String> {
        // Ignore a broken pipe: if GHDL has exited, its output below is the more useful error.
        let _ = self.socket.get_mut().write_all(request.as_bytes());
        let mut messages = String::new();
        loop {
            let mut line = String::new();
            match self.socket.read_line(&mut line) {
                Ok(1..) if let Some(pins) = line.strip_prefix("pins ") => {
                    // Forward the output of report statements and non-fatal assertions.
                    eprint!("{messages}");
                    return Ok(pins.trim_end().to_owned());
                }
                Ok(1..) => messages += &self.work_directory.restore_paths(&line),
                Err(error) if messages.is_empty() => return Err(error),
                _ => return Err(std::io::Error::other(messages)),
            }
        }
    }
}

/// Spawns `command` with its standard streams on a socket, which unlike a pipe supports a read
/// timeout.
fn spawn_with_socket(mut command: Command) -> std::io::Result<(Child, UnixStream)> {
    let (parent_socket, child_socket) = UnixStream::pair()?;
    parent_socket.set_read_timeout(Some(REPLY_TIMEOUT))?;
    let child_socket = OwnedFd::from(child_socket);
    // A terminal sends Ctrl-C to the foreground process group, and the host may handle SIGINT and
    // continue. GHDL still exits with the host, at the end of its input.
    command.process_group(0);
    Ok((
        command
            .stdin(child_socket.try_clone()?)
            .stdout(child_socket.try_clone()?)
            .stderr(child_socket)
            .spawn()?,
        parent_socket,
    ))
}

impl Circuit for Ghdl {
    fn exchange_words(&mut self, inputs: &[u32], outputs: &mut [u32]) -> Result<()> {
        let request: String =
            inputs.iter().rev().map(|word| format!("{word:08X}")).chain(["\n".into()]).collect();
        let reply =
            self.send_request(&request).map_err(|source| wrap_error("GHDL stopped", source))?;

        let is_reset = bytemuck::cast_slice::<_, Inputs>(&inputs[..INPUT_WORDS])[0].aresetn == 0;
        for ((index, word), digits) in
            outputs.iter_mut().enumerate().rev().zip(reply.as_bytes().chunks(8))
        {
            match str::from_utf8(digits).map(|digits| u32::from_str_radix(digits, 16)) {
                Ok(Ok(value)) => *word = value,
                _ if is_reset => {}
                _ => {
                    let port_name = Outputs::get_port_name(index);
                    let message = format!("the kernel drives an unknown value on {port_name}");
                    let help =
                        "reset or assign the kernel's write data, result and status registers";
                    return Err(Error::Device(Diagnostic::new(message).with_help(help)));
                }
            }
        }
        Ok(())
    }
}

impl Drop for Ghdl {
    fn drop(&mut self) {
        // At end of input GHDL closes the waveform and exits. The process is killed if it is
        // still running after a read timeout of 10 seconds.
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Write);
        let _ = self.socket.get_ref().set_read_timeout(Some(Duration::from_secs(10)));
        let _ = std::io::copy(&mut self.socket, &mut std::io::sink());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
