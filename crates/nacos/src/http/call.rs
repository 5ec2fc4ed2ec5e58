use std::str::FromStr;

use bytes::Bytes;
use rollcall_access::Caller;
use rollcall_net::{Params, Request};
use rollcall_node::naming::Page;

use super::Api;
use crate::Nacos;
use crate::refusal::{Code, Refusal};

/// One request, with the parameters of its query and its form body merged. A blank parameter counts as absent.
pub(crate) struct Call<'a> {
    pub(crate) nacos: &'a Nacos,
    pub(crate) api: Api,
    pub(crate) caller: Caller,
    pub(crate) request: &'a Request,
    pub(crate) params: Params<'a>,
    /// The file of a multipart form, or else the whole body.
    pub(crate) body: Bytes,
}

impl Call<'_> {
    /// Before reading durable state, which another node may just have changed.
    pub(crate) async fn catch_up(&self) -> Result<(), Refusal> {
        Ok(self.nacos.node().store().catch_up().await.map(drop)?)
    }

    /// Not trimmed, so that the rules for names see what was sent.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.params.get(name).filter(|value| !value.trim_ascii().is_empty())
    }

    pub(crate) fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.get(name).ok_or_else(|| missing(name))
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let parse = |value: &str| {
            value.trim().parse().map_err(|_| {
                Code::PARAMETER_INVALID.because(format_args!("Param '{name}' is not a number in its range."))
            })
        };
        self.get(name).map(parse).transpose()
    }

    pub(crate) fn required_number<T: FromStr>(&self, name: &str) -> Result<T, Refusal> {
        self.number(name)?.ok_or_else(|| missing(name))
    }

    /// In v1 every word that is not true is false.
    pub(crate) fn flag(&self, name: &str) -> Result<Option<bool>, Refusal> {
        let Some(word) = self.get(name).map(str::trim) else { return Ok(None) };
        let among = |words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
        match self.api {
            Api::V1 => Ok(Some(among(&["true", "yes", "on", "y", "t"]))),
            _ if among(&["true", "yes", "on", "1"]) => Ok(Some(true)),
            _ if among(&["false", "no", "off", "0"]) => Ok(Some(false)),
            _ => Err(Code::PARAMETER_INVALID.because(format_args!("Param '{name}' must be true or false."))),
        }
    }

    pub(crate) fn required_flag(&self, name: &str) -> Result<bool, Refusal> {
        self.flag(name)?.ok_or_else(|| missing(name))
    }

    /// `pageNo` and `pageSize`. Without a default size both are required, except in v3, which has defaults of its own.
    pub(crate) fn page(&self, default_size: Option<i64>) -> Result<Page, Refusal> {
        let (number, size) = match if self.api == Api::V3 { Some(100) } else { default_size } {
            Some(size) => (self.number("pageNo")?.unwrap_or(1), self.number("pageSize")?.unwrap_or(size)),
            None => (self.required_number("pageNo")?, self.required_number("pageSize")?),
        };
        if self.api == Api::V3 && number.min(size) < 1 {
            return Err(Code::PARAMETER_INVALID.because("Params 'pageNo' and 'pageSize' must be positive."));
        }
        Ok(Page { number: number.try_into().unwrap_or(0), size: size.try_into().unwrap_or(0) })
    }
}

fn missing(name: &str) -> Refusal {
    Code::PARAMETER_MISSING.because(format_args!("Param '{name}' is required."))
}
