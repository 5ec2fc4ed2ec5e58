use std::time::Duration;

use hickory_proto::rr::Name;

/// Leaves room for a service's name, and for the labels of an IPv6 target.
const MAX_DOMAIN_BYTES: usize = 128;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "DNS")]
pub struct DnsSettings {
    /// The zone under which services and topics are named
    #[arg(long, default_value = "rollcall", value_name = "NAME", value_parser = parse_domain)]
    pub(crate) dns_domain: Name,

    /// How long resolvers may keep an answer, a negative one too. Whole seconds count
    #[arg(long, default_value = "0s", value_name = "TIME", value_parser = rollcall_node::parse_duration)]
    dns_ttl: Duration,
}

impl DnsSettings {
    pub(crate) fn ttl(&self) -> u32 {
        self.dns_ttl.as_secs() as u32
    }
}

fn parse_domain(text: &str) -> Result<Name, String> {
    let mut domain = Name::from_ascii(text).map_err(|error| error.to_string())?.to_lowercase();
    domain.set_fqdn(true);
    if domain.is_root() || domain.len() > MAX_DOMAIN_BYTES {
        return Err(format!("a domain has 1 to {MAX_DOMAIN_BYTES} characters"));
    }
    Ok(domain)
}
