use std::time::Duration;

use rollcall_node::parse_period;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Nacos")]
pub struct NacosSettings {
    /// What the paths of the HTTP API start with; `/` for nothing
    #[arg(long, default_value = "/nacos", value_name = "PATH", value_parser = parse_context_path)]
    pub context_path: String,

    /// A gRPC client that is silent for this long is dropped. It is probed after two thirds of it
    #[arg(long, default_value = "28s", value_name = "TIME", value_parser = parse_period)]
    pub client_timeout: Duration,

    /// A push over gRPC that is not acknowledged within this time is sent again
    #[arg(long, default_value = "5s", value_name = "TIME", value_parser = parse_period)]
    pub push_timeout: Duration,

    /// Send UDP pushes to the clientIP that a subscriber names, and not to the address it called from.
    /// Needed behind a proxy, but lets callers aim datagrams at others
    #[arg(long)]
    pub udp_push_to_client_ip: bool,
}

/// Gives a path with a leading slash and no trailing one, or nothing.
fn parse_context_path(text: &str) -> Result<String, &'static str> {
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte)) {
        return Err("it may hold only ASCII letters, digits and /-._~");
    }
    Ok(text.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect())
}
