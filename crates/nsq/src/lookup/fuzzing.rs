//! The private decoder, for the fuzz targets.

use rollcall_registry::topics::{Identity, Name};

use super::codec::{Command, Decoder};

#[derive(Debug, PartialEq)]
pub enum Said {
    Ping,
    Identify(Box<Identity>),
    Register(Name, Option<Name>),
    Unregister(Name, Option<Name>),
}

/// The commands of a stream, and the fault that ended it.
pub fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Said>, Option<String>) {
    let (mut decoder, mut input, mut said) = (Decoder::default(), Vec::new(), Vec::new());
    let outcome = pieces.into_iter().try_for_each(|piece| {
        input.extend_from_slice(piece);
        let mut unread = &input[..];
        while let Some(command) = decoder.decode(&mut unread)? {
            said.push(match command {
                Command::Ping => Said::Ping,
                Command::Identify(identity) => Said::Identify(identity),
                Command::Register { topic, channel } => Said::Register(topic, channel),
                Command::Unregister { topic, channel } => Said::Unregister(topic, channel),
            });
        }
        input.drain(..input.len() - unread.len());
        Ok(())
    });
    (said, outcome.and_then(|()| decoder.end()).err().map(|error| error.to_string()))
}
