//! The lookup protocol's bytes: what nsqd sends, and the frames that answer it.

use bytes::{BufMut, BytesMut};
use rollcall_registry::topics::{Identity, Name};

const MAGIC: &[u8] = b"  V1";

/// The longest real command, with two names of 64 bytes, has 141.
const MAX_LINE_BYTES: usize = 4096;

/// A real body has about 200.
const MAX_IDENTIFY_BYTES: usize = 1 << 20;

/// Each of these is sent as the reply, and then the connection is closed.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum ProtocolError {
    #[error("E_BAD_PROTOCOL")]
    BadMagic,
    #[error("E_INVALID invalid command {0}")]
    UnknownCommand(String),
    #[error("E_INVALID command is longer than {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error("E_INVALID client must IDENTIFY")]
    NotIdentified,
    #[error("E_INVALID cannot IDENTIFY again")]
    AlreadyIdentified,
    #[error("E_INVALID {0} insufficient number of params")]
    NoTopic(&'static str),
    #[error("E_BAD_TOPIC {0} topic name '{1}' is not valid")]
    BadTopic(&'static str, String),
    #[error("E_BAD_CHANNEL {0} channel name '{1}' is not valid")]
    BadChannel(&'static str, String),
    #[error("E_BAD_BODY IDENTIFY failed to read body size")]
    SizeCutOff,
    #[error("E_BAD_BODY IDENTIFY failed to read body")]
    BodyCutOff,
    #[error("E_BAD_BODY IDENTIFY body size {0} is not between 0 and {MAX_IDENTIFY_BYTES}")]
    BadSize(i32),
    #[error("E_BAD_BODY IDENTIFY failed to decode JSON body")]
    BadJson,
    #[error("E_BAD_BODY IDENTIFY missing fields")]
    MissingFields,
    #[error("E_INVALID {0}")]
    Refused(String),
}

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Ping,
    Identify(Box<Identity>),
    Register { topic: Name, channel: Option<Name> },
    Unregister { topic: Name, channel: Option<Name> },
}

/// What the next bytes are. The order of commands is checked before their arguments, so it is known here.
#[derive(Clone, Copy, Default, PartialEq)]
enum Expect {
    #[default]
    Magic,
    FirstCommands,
    Size,
    Body(usize),
    Commands,
}

#[derive(Default)]
pub(super) struct Decoder {
    expect: Expect,
}

impl Decoder {
    /// Takes the next whole command off the front of `input`.
    pub(super) fn decode(&mut self, input: &mut &[u8]) -> Result<Option<Command>, ProtocolError> {
        loop {
            match self.expect {
                Expect::Magic => {
                    let Some(magic) = input.split_off(..MAGIC.len()) else { return Ok(None) };
                    if magic != MAGIC {
                        return Err(ProtocolError::BadMagic);
                    }
                    self.expect = Expect::FirstCommands;
                }
                Expect::FirstCommands | Expect::Commands => {
                    let Some(line) = line(input)? else { return Ok(None) };
                    if let Some(command) = self.command(String::from_utf8_lossy(line).trim())? {
                        return Ok(Some(command));
                    }
                }
                Expect::Size => {
                    let Some((size, rest)) = input.split_first_chunk() else { return Ok(None) };
                    let size = i32::from_be_bytes(*size);
                    let allowed = usize::try_from(size).ok().filter(|size| *size <= MAX_IDENTIFY_BYTES);
                    self.expect = Expect::Body(allowed.ok_or(ProtocolError::BadSize(size))?);
                    *input = rest;
                }
                Expect::Body(size) => {
                    let Some(body) = input.split_off(..size) else { return Ok(None) };
                    self.expect = Expect::Commands;
                    return identity(body).map(|identity| Some(Command::Identify(Box::new(identity))));
                }
            }
        }
    }

    /// What is wrong, if anything, with the stream ending here.
    pub(super) fn end(&self) -> Result<(), ProtocolError> {
        match self.expect {
            Expect::Size => Err(ProtocolError::SizeCutOff),
            Expect::Body(_) => Err(ProtocolError::BodyCutOff),
            _ => Ok(()),
        }
    }

    /// `None` for an IDENTIFY, whose body is still to come.
    fn command(&mut self, line: &str) -> Result<Option<Command>, ProtocolError> {
        let mut words = line.split(' ');
        let identified = self.expect == Expect::Commands;
        match words.next().unwrap_or_default() {
            "PING" => Ok(Some(Command::Ping)),
            "IDENTIFY" if identified => Err(ProtocolError::AlreadyIdentified),
            "IDENTIFY" => {
                self.expect = Expect::Size;
                Ok(None)
            }
            "REGISTER" | "UNREGISTER" if !identified => Err(ProtocolError::NotIdentified),
            "REGISTER" => names("REGISTER", words).map(|(topic, channel)| Some(Command::Register { topic, channel })),
            "UNREGISTER" => {
                names("UNREGISTER", words).map(|(topic, channel)| Some(Command::Unregister { topic, channel }))
            }
            other => Err(ProtocolError::UnknownCommand(other.into())),
        }
    }
}

fn line<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, ProtocolError> {
    match input.iter().take(MAX_LINE_BYTES).position(|byte| *byte == b'\n') {
        Some(end) => Ok(input.split_off(..=end)),
        None if input.len() >= MAX_LINE_BYTES => Err(ProtocolError::LongLine),
        None => Ok(None),
    }
}

fn names<'a>(
    command: &'static str,
    mut words: impl Iterator<Item = &'a str>,
) -> Result<(Name, Option<Name>), ProtocolError> {
    let topic = words.next().ok_or(ProtocolError::NoTopic(command))?;
    let topic = topic.parse().map_err(|_| ProtocolError::BadTopic(command, topic.into()))?;
    let channel = words.next().filter(|channel| !channel.is_empty());
    let channel = channel.map(|name| name.parse().map_err(|_| ProtocolError::BadChannel(command, name.into())));
    Ok((topic, channel.transpose()?))
}

fn identity(body: &[u8]) -> Result<Identity, ProtocolError> {
    let identity = crate::go_json::object(body).map_err(|_| ProtocolError::BadJson)?;
    let Identity { broadcast_address, tcp_port, http_port, version, .. } = &identity;
    if broadcast_address.is_empty() || *tcp_port == 0 || *http_port == 0 || version.is_empty() {
        return Err(ProtocolError::MissingFields);
    }
    Ok(identity)
}

pub(super) fn put_frame(output: &mut BytesMut, text: &[u8]) {
    output.put_u32(text.len() as u32);
    output.put_slice(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str =
        r#"{"Broadcast_Address":"127.0.0.1","tcp_port":1,"http_port":2,"version":"1.3.0","hostname":null}"#;

    fn identified(rest: &[u8]) -> Vec<u8> {
        [b"  V1IDENTIFY\r\n", &(BODY.len() as u32).to_be_bytes()[..], BODY.as_bytes(), rest].concat()
    }

    fn decode_in_pieces(stream: &[u8], mut piece: impl FnMut() -> usize) -> (Vec<Command>, Option<ProtocolError>) {
        let (mut decoder, mut commands) = (Decoder::default(), Vec::new());
        let (mut used, mut arrived) = (0, 0);
        while arrived < stream.len() {
            arrived = stream.len().min(arrived + piece());
            let mut input = &stream[used..arrived];
            while let Some(outcome) = decoder.decode(&mut input).transpose() {
                match outcome {
                    Ok(command) => commands.push(command),
                    Err(error) => return (commands, Some(error)),
                }
            }
            used = arrived - input.len();
        }
        (commands, decoder.end().err())
    }

    fn fault(stream: &[u8]) -> Option<ProtocolError> {
        decode_in_pieces(stream, || usize::MAX / 2).1
    }

    #[test]
    fn commands_are_read_as_go_reads_them() {
        let (commands, fault) = decode_in_pieces(&identified(b" REGISTER a b c\r\nUNREGISTER a  b\nPING x\n"), || 1);
        let (topic, channel) = ("a".parse::<Name>().unwrap(), "b".parse().ok());
        assert!(matches!(&commands[0], Command::Identify(identity) if identity.broadcast_address == "127.0.0.1"));
        let rest = [
            Command::Register { topic: topic.clone(), channel },
            Command::Unregister { topic, channel: None },
            Command::Ping,
        ];
        assert_eq!((&commands[1..], fault), (&rest[..], None));
    }

    #[test]
    fn sizes_are_limited_before_anything_is_read() {
        let announcing = |size: i32| fault(&[b"  V1IDENTIFY\n", &size.to_be_bytes()[..]].concat());
        let most = MAX_IDENTIFY_BYTES as i32;
        assert_eq!(announcing(most), Some(ProtocolError::BodyCutOff));
        for size in [most + 1, -1, i32::MIN, i32::MAX] {
            assert_eq!(announcing(size), Some(ProtocolError::BadSize(size)));
        }
        let padded = |length| fault(format!("  V1{:length$}\n", "PING").as_bytes());
        assert_eq!((padded(MAX_LINE_BYTES - 1), padded(MAX_LINE_BYTES)), (None, Some(ProtocolError::LongLine)));
    }

    #[test]
    fn damaged_streams_decode_alike_however_they_are_split() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let mut stream = identified(b"REGISTER a b#ephemeral\nPING\nUNREGISTER a\n");
            for _ in 0..random.usize(..3) {
                let place = random.usize(..stream.len());
                stream[place] = random.u8(..);
            }
            assert_eq!(decode_in_pieces(&stream, || random.usize(1..9)), decode_in_pieces(&stream, || 1000));
        }
    }
}
