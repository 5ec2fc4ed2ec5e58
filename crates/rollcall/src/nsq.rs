//! Starts the NSQ front on whichever of its ports are on.

use std::net::SocketAddr;
use std::sync::Arc;

use rollcall_api::Api;
use rollcall_console::{Console, ConsoleSettings, Doors, Scope};
use rollcall_metrics::Monitoring;
use rollcall_net::{Authority, Listener, Tasks, serve_http};
use rollcall_nsq::Advertised;
use rollcall_nsq::admin::{Admin, AdminApi};
use rollcall_nsq::lookup::{LookupApi, serve_tcp};
use rollcall_operations::Operations;

use crate::serve::ServeError;
use crate::settings::Settings;

pub(crate) struct NsqListeners {
    pub(crate) lookup_tcp: Option<Listener>,
    pub(crate) lookup_http: Option<Listener>,
    pub(crate) admin: Option<Listener>,
}

impl NsqListeners {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Listener> {
        [&self.lookup_tcp, &self.lookup_http, &self.admin].into_iter().flatten()
    }

    pub(crate) fn serve(
        self,
        settings: &Settings,
        operations: &Arc<Operations>,
        nacos: Option<SocketAddr>,
        fronts: &Tasks,
    ) -> Result<(), ServeError> {
        let (directory, gate) = (Arc::clone(operations.topics()), operations.gate());
        let (naming, requests) = (operations.naming(), directory.node().requests());
        let advertised = self.advertised(settings);
        let door = |port: SocketAddr| Authority(&settings.advertised_host(port.ip()), port.port()).to_string();
        let console = ConsoleSettings {
            scope: if settings.is_drop_in { Scope::Nsq } else { Scope::Everything },
            base_path: settings.nsq_admin.base_path.clone(),
            doors: Doors { nacos: nacos.map(door), lookup: self.lookup_tcp.as_ref().map(Listener::address).map(door) },
        };
        if let Some(listener) = self.admin {
            let admin = Arc::new(Admin::new(settings.nsq_admin.clone(), Arc::clone(&directory), &advertised, fronts)?);
            let api = AdminApi::new(Arc::clone(&admin), Arc::clone(gate), listener.address())?;
            let api = Api::new(Arc::clone(operations), fronts, api)?;
            let api = Console::start(Arc::clone(operations), Arc::clone(&admin), console, fronts, api)?;
            let api = Monitoring::new(Arc::clone(naming), Arc::clone(&directory), admin, Arc::clone(gate), api);
            serve_http(listener, fronts, requests.counter("admin", "http").around(api));
        }
        if let Some(listener) = self.lookup_http {
            let api = LookupApi::new(Arc::clone(&directory), Arc::clone(gate))?;
            serve_http(listener, fronts, requests.counter("nsq-lookup", "http").around(api));
        }
        if let Some(listener) = self.lookup_tcp {
            serve_tcp(listener, fronts, directory, Arc::clone(gate), &advertised);
        }
        Ok(())
    }

    /// An nsqd uses the advertised host for the HTTP port alone.
    fn advertised(&self, settings: &Settings) -> Advertised {
        let [tcp, http] = [&self.lookup_tcp, &self.lookup_http].map(|port| port.as_ref().map(Listener::address));
        Advertised {
            hostname: gethostname::gethostname().to_string_lossy().into_owned(),
            broadcast_address: settings.advertised_host(http.map_or(settings.bind, |http| http.ip())),
            tcp_port: tcp.map_or(0, |tcp| tcp.port()),
            http_port: http.map_or(0, |http| http.port()),
        }
    }
}
