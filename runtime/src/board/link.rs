//! Memory and register access over a serial port, using the protocol of `fletchgen_bridge.vhd`.

use std::error::Error as StdError;
use std::fs::{File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serial2::SerialPort;

use super::{BAUD_RATE, frame};
use crate::{Diagnostic, Error, Result};

pub(super) const WORD_BYTES: usize = size_of::<u32>();
const MAX_PAYLOAD_BYTES: usize = 256 * WORD_BYTES;
const WRITE_FLAG: u32 = 1 << 8;
/// The header bits above `WRITE_FLAG` are a sequence tag, which distinguishes a request's reply
/// from a late reply to an earlier request.
const TAG_STEP: u32 = WRITE_FLAG << 1;

pub(super) struct SerialLink {
    port: SerialPort,
    path: PathBuf,
    timeout: Duration,
    tag: u32,
}

fn board_error(path: &Path, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
    Error::Device(Diagnostic::new(format!("board on {}", path.display())).with_source(source))
}

impl SerialLink {
    pub fn open(path: &Path, timeout: Duration) -> Result<Self> {
        let open_error =
            |source| board_error(path, Diagnostic::new("cannot open the port").with_source(source));
        let mut port = SerialPort::open(path, BAUD_RATE).map_err(open_error)?;
        port.set_write_timeout(timeout).map_err(open_error)?;
        // Two hosts would overwrite each other's buffers. The lock lasts until the port is closed.
        let file = File::from(port.as_fd().try_clone_to_owned().map_err(open_error)?);
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(board_error(path, "the port is in use by another filter or process"));
        }
        // Start at a random tag, because a reply to an earlier process may still be in transit.
        let tag = (RandomState::new().hash_one(()) as u32).wrapping_mul(TAG_STEP);
        Ok(Self { port, path: path.to_owned(), timeout, tag })
    }

    /// Returns a device error that names the serial port.
    pub fn wrap_error(&self, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Error {
        board_error(&self.path, source)
    }

    /// Writes `bytes` at `address`, zero-padded to a multiple of the word size.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        for (address, bytes) in
            (address..).step_by(MAX_PAYLOAD_BYTES).zip(bytes.chunks(MAX_PAYLOAD_BYTES))
        {
            let mut words = bytes.to_vec();
            words.resize(bytes.len().next_multiple_of(WORD_BYTES), 0);
            self.send_request(
                WRITE_FLAG | (words.len() / WORD_BYTES - 1) as u32,
                address,
                &words,
                0,
            )?;
        }
        Ok(())
    }

    pub fn read(&mut self, address: u32, bytes: &mut [u8]) -> Result<()> {
        for (address, bytes) in
            (address..).step_by(MAX_PAYLOAD_BYTES).zip(bytes.chunks_mut(MAX_PAYLOAD_BYTES))
        {
            let word_count = bytes.len().div_ceil(WORD_BYTES);
            let reply =
                self.send_request(word_count as u32 - 1, address, &[], word_count * WORD_BYTES)?;
            bytes.copy_from_slice(&reply[..bytes.len()]);
        }
        Ok(())
    }

    pub fn read_word(&mut self, address: u32) -> Result<u32> {
        let mut word = [0; WORD_BYTES];
        self.read(address, &mut word).map(|()| u32::from_le_bytes(word))
    }

    /// Sends one request, and returns the `reply_length` payload bytes of its reply.
    fn send_request(
        &mut self,
        command: u32,
        address: u32,
        data: &[u8],
        reply_length: usize,
    ) -> Result<Vec<u8>> {
        self.tag = self.tag.wrapping_add(TAG_STEP);
        let header = (self.tag | command).to_le_bytes();
        let request = frame::encode_frame(&[&header, &address.to_le_bytes(), data].concat());
        let send_result =
            self.port.discard_input_buffer().and_then(|()| self.port.write_all(&request));
        send_result.map_err(|source| {
            self.wrap_error(Diagnostic::new("cannot send a request").with_source(source))
        })?;

        let mut reply = self.receive_reply(|reply| {
            reply.len() == reply_length + WORD_BYTES && reply.ends_with(&header)
        })?;
        reply.truncate(reply_length);
        Ok(reply)
    }

    /// Waits for a frame that satisfies `is_expected`. A corrupt frame does not end the wait: the
    /// expected reply may still follow, and the board cannot receive the next request until it has
    /// finished sending.
    fn receive_reply(&mut self, is_expected: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let (start_time, timeout) = (Instant::now(), self.timeout);
        let (mut encoded, mut has_received_data, mut buffer) =
            (Vec::new(), false, [0; MAX_PAYLOAD_BYTES]);
        while let Some(remaining) = timeout.checked_sub(start_time.elapsed()) {
            let read_result =
                self.port.set_read_timeout(remaining).and_then(|()| self.port.read(&mut buffer));
            let byte_count = match read_result {
                Ok(0) => return Err(self.wrap_error("the port was disconnected")),
                Ok(byte_count) => byte_count,
                Err(source) => match source.kind() {
                    ErrorKind::TimedOut | ErrorKind::Interrupted | ErrorKind::WouldBlock => 0,
                    _ => {
                        return Err(self.wrap_error(
                            Diagnostic::new("cannot receive a reply").with_source(source),
                        ));
                    }
                },
            };
            for &byte in &buffer[..byte_count] {
                has_received_data = true;
                if byte != frame::FLAG {
                    encoded.push(byte);
                } else if let Some(reply) = frame::decode_frame(&std::mem::take(&mut encoded))
                    && is_expected(&reply)
                {
                    return Ok(reply);
                }
            }
        }
        Err(self.wrap_error(if has_received_data {
            Diagnostic::new(format!("timed out: received only corrupt replies within {timeout:?}"))
        } else {
            Diagnostic::new(format!("timed out: no reply within {timeout:?}"))
                .with_help(super::LOAD_HELP)
        }))
    }
}
