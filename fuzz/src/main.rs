//! libFuzzer around the target that `FUZZ_TARGET` names. Its seeds are written to the folder `FUZZ_CORPUS`.

#![no_main]
#![expect(clippy::expect_used, reason = "libFuzzer owns `main`, so there is nobody to return an error to")]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use peak_alloc::PeakAlloc;
use rollcall_fuzz::{TARGETS, Target};

/// For the parser and its checks together.
const MEMORY_PER_INPUT_BYTE: usize = 256;

// libFuzzer's own limit on allocations works only under a sanitizer.
#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.into_iter().find(|target| target.name == name).expect("FUZZ_TARGET names no target")
});

fn sow() {
    let corpus = PathBuf::from(env::var_os("FUZZ_CORPUS").expect("FUZZ_CORPUS is not set"));
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        assert!((TARGET.check)(seed), "seed {number} is refused");
        fs::write(corpus.join(format!("seed-{number}")), seed).expect("cannot write a seed");
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| {
    MEMORY.reset_peak_usage();
    let before = MEMORY.current_usage();
    (TARGET.check)(input);
    let used = MEMORY.peak_usage().saturating_sub(before);
    let allowed = TARGET.spare_bytes + MEMORY_PER_INPUT_BYTE * input.len();
    assert!(used <= allowed, "{} bytes of input took {used} bytes of memory", input.len());
});
