use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;

use ring::{digest, pbkdf2};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::sign::CertifiedKey;

/// Slows the guessing of a secret from a recorded handshake. Part of the protocol, as is the salt.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(20_000).unwrap();
const SALT: &[u8] = b"rollcall cluster secret 1";
/// What precedes an Ed25519 seed in PKCS #8 (RFC 8410).
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// What the nodes of a cluster prove to each other. White space around it is left out, as a file may add a line end.
#[derive(Clone)]
pub struct Secret(String);

/// The key pair that a secret stands for, and the name by which a caller asks for it.
#[derive(Debug)]
pub(crate) struct Proof {
    pub(crate) key: Arc<CertifiedKey>,
    pub(crate) name: ServerName<'static>,
}

impl Secret {
    pub fn is_short(&self) -> bool {
        self.0.len() < 16
    }

    pub(crate) fn proof(&self) -> Result<Proof, rustls::Error> {
        let mut seed = [0; 32];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ITERATIONS, SALT, self.0.as_bytes(), &mut seed);
        let key =
            rustls::crypto::ring::sign::any_eddsa_type(&PrivatePkcs8KeyDer::from([PKCS8_PREFIX, &seed].concat()))?;
        let public = key.public_key().ok_or(rustls::Error::NoCertificatesPresented)?.to_vec();
        let digest = digest::digest(&digest::SHA256, &public);
        let label: String = digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let name = format!("{label}.rollcall").try_into().map_err(|_| rustls::Error::UnsupportedNameType)?;
        Ok(Proof { key: Arc::new(CertifiedKey::new(vec![CertificateDer::from(public)], key)), name })
    }
}

impl FromStr for Secret {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() { Err("it is blank") } else { Ok(Self(text.trim().into())) }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}
