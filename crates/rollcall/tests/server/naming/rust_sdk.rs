use std::sync::Arc;

use nacos_sdk::api::naming::{
    NamingChangeEvent, NamingEventListener, NamingService, NamingServiceBuilder, ServiceInstance,
};
use nacos_sdk::api::props::ClientProps;
use rustix::process::Signal;
use tokio::sync::watch;

use crate::support::{Server, eventually};

struct Ports(watch::Sender<Vec<i32>>);

impl NamingEventListener for Ports {
    fn event(&self, event: Arc<NamingChangeEvent>) {
        self.0.send_replace(sorted_ports(event.instances.iter().flatten()));
    }
}

fn sorted_ports<'a>(instances: impl IntoIterator<Item = &'a ServiceInstance>) -> Vec<i32> {
    let mut ports: Vec<_> = instances.into_iter().map(ServiceInstance::port).collect();
    ports.sort_unstable();
    ports
}

async fn client(server: &Server) -> NamingService {
    let props = ClientProps::new().env_first(false).server_addr(server.address("Nacos HTTP").to_string());
    NamingServiceBuilder::new(props.cache_dir(server.launch.path("sdk")).naming_push_empty_protection(false))
        .build()
        .await
        .unwrap()
}

fn at(port: i32) -> ServiceInstance {
    ServiceInstance { ip: "127.0.0.1".into(), port, ..ServiceInstance::default() }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_rust_sdk_registers_is_pushed_to_and_recovers_from_a_restart() {
    let mut server = Server::start(&[]).await;
    let (provider, consumer, name) = (client(&server).await, client(&server).await, || "orders".to_owned());
    let (listener, heard) = watch::channel(Vec::new());
    let told = async |expected: &[i32]| eventually(async || heard.borrow().clone(), |ports| ports == expected).await;
    consumer.subscribe(name(), None, Vec::new(), Arc::new(Ports(listener))).await.unwrap();

    provider.register_instance(name(), None, at(1)).await.unwrap();
    told(&[1]).await;
    provider.deregister_instance(name(), None, at(1)).await.unwrap();
    told(&[]).await;
    provider.batch_register_instance(name(), None, vec![at(2), at(3)]).await.unwrap();
    told(&[2, 3]).await;
    assert_eq!(sorted_ports(&consumer.get_all_instances(name(), None, Vec::new(), false).await.unwrap()), [2, 3]);
    assert_eq!(consumer.get_service_list(1, 10, None).await.unwrap(), (vec![name()], 1));
    let refusal = consumer.get_all_instances("no spaces".into(), None, Vec::new(), false).await.unwrap_err();
    assert!(refusal.to_string().contains("white space"), "{refusal}");

    // With the data gone, only the SDK's own replay can bring the instances and the subscription back.
    let port = server.address("Nacos HTTP").port().to_string();
    server.end(Signal::TERM).await;
    std::fs::remove_dir_all(server.launch.data_dir()).unwrap();
    let server = server.launch.clone().args(&["--nacos-port", &port]).start().await;
    let _newcomer = server.provider("orders", super::instance(4)).await;
    told(&[2, 3, 4]).await;
}
