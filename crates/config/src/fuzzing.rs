//! Lets the fuzz targets export configs without a store.

use std::sync::Arc;

use crate::{Config, Md5, Publication, Served, Signature, Version};

pub fn served(publication: &Publication) -> Option<Served> {
    let Publication { audience, content, format, details, encrypted_data_key, .. } = publication.clone();
    let version =
        Version { audience, md5: Md5::of(&content), content, encrypted_data_key, published: Signature::default() };
    Served::pick(&Arc::new(Config { format, details, versions: vec![version], ..Config::default() }), |_| Some(0))
}
