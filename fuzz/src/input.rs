//! Gives structure to the fuzzer's bytes.

/// Stands between the parts of one input, such as the frames of a checkpoint.
const SEPARATOR: &[u8] = b"|~|";

pub(crate) fn parts(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(at) = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR) {
        parts.push(&input[..at]);
        input = &input[at + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// A seed: the byte that picks the parser, and the parts.
pub(crate) fn seed(first: u8, parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    [vec![first], parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(SEPARATOR)].concat()
}

/// Cuts a stream as a network might. The halves of `rhythm` are the sizes that the pieces take in turn.
pub(crate) fn pieces(mut stream: &[u8], rhythm: u8) -> impl Iterator<Item = &[u8]> {
    let sizes = [usize::from(rhythm & 15) + 1, usize::from(rhythm >> 4).pow(2)];
    let mut sizes = sizes.into_iter().cycle();
    std::iter::from_fn(move || {
        let size = sizes.next().filter(|_| !stream.is_empty())?;
        stream.split_off(..size.min(stream.len()))
    })
}
