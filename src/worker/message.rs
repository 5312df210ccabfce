//! Serialises and frames the messages between a supervisor and a worker.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn encode_message(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("jobs and outputs are serialisable")
}

pub(super) fn decode_message<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("this program encoded the message")
}

/// Writes the length of `bytes`, and then `bytes`.
pub(super) fn write_message(socket: &mut UnixStream, bytes: &[u8]) -> io::Result<()> {
    socket.write_all(&[&bytes.len().to_ne_bytes(), bytes].concat())
}

pub(super) fn read_message(socket: &mut UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut bytes)?;
    Ok(bytes)
}
