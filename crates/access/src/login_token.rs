//! Login tokens: JWTs under HS256, with the key that the cluster shares.

use jsonwebtoken::crypto::{CryptoProvider, JwtSigner, JwtVerifier, KeyUtils};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::hmac;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Claims {
    pub(crate) sub: String,
    /// In epoch seconds.
    pub(crate) exp: u64,
    /// That of the password with which the user logged in.
    pub(crate) stamp: u64,
    /// By which a logout names this login.
    #[serde(default)]
    pub(crate) serial: u64,
}

pub(crate) struct Signer {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
}

impl Signer {
    pub(crate) fn new(key: &[u8; 32]) -> Option<Self> {
        // Refused only when it is installed already.
        RING.install_default().ok();
        let mut validation = Validation::new(Algorithm::HS256);
        // The gate has the clock, and looks at it on every request.
        validation.validate_exp = false;
        let (encoding, decoding) = (EncodingKey::from_secret(key).ok()?, DecodingKey::from_secret(key).ok()?);
        Some(Self { encoding, decoding, validation })
    }

    pub(crate) fn sign(&self, claims: &Claims) -> Option<String> {
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &self.encoding).ok()
    }

    pub(crate) fn verify(&self, token: &str) -> Option<Claims> {
        jsonwebtoken::decode(token, &self.decoding, &self.validation).ok().map(|token| token.claims)
    }
}

/// The library's own providers would each bring in a second cryptography library beside ring.
static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, key| Ok(Box::new(Hs256::new(key.as_bytes()))),
    verifier_factory: |_, key| Ok(Box::new(Hs256::new(key.try_get_as_bytes()?))),
    key_utils: KeyUtils::new_unimplemented(),
};

struct Hs256(hmac::Key);

impl Hs256 {
    fn new(key: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key))
    }
}

impl signature::Signer<Vec<u8>> for Hs256 {
    fn try_sign(&self, message: &[u8]) -> Result<Vec<u8>, signature::Error> {
        Ok(hmac::sign(&self.0, message).as_ref().to_vec())
    }
}

impl signature::Verifier<Vec<u8>> for Hs256 {
    fn verify(&self, message: &[u8], tag: &Vec<u8>) -> Result<(), signature::Error> {
        hmac::verify(&self.0, message, tag).map_err(|_| signature::Error::new())
    }
}

impl JwtSigner for Hs256 {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}

impl JwtVerifier for Hs256 {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}
