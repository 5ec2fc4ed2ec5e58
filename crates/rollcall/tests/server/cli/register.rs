use rustix::process::Signal;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpSocket;

use super::own_address;
use crate::naming::instance;
use crate::support::{Running, Server, eventually};

#[tokio::test]
async fn an_address_stays_registered_through_a_wiped_server_until_the_command_stops() {
    let mut server = Server::start(&["--bind", &own_address(2)]).await;
    let line = "register orders 127.0.0.1:1 --weight 2 -m zone=a=b -m preserved.heart.beat.interval=100";
    let mut register = server.cli().start(line);
    server.nacos().await_ports("orders", &[1]).await;
    assert_eq!(server.cli().column("instances orders", "/effective/metadata/zone").await, json!(["a=b"]));

    std::fs::remove_dir_all(server.launch.data_dir().join("checkpoints")).unwrap();
    server.restart_in_place(Signal::KILL).await;
    server.nacos().await_ports("orders", &[1]).await;
    register.signal(Signal::INT);
    assert_eq!(register.code().await, Some(0));
    assert_eq!(server.cli().json("instances orders").await["total"], 0);
    server.cli().fails("register orders 127.0.0.1:1 --weight=-1", 2, "a weight is from 0").await;
}

#[tokio::test]
async fn a_program_is_registered_once_it_listens_and_drained_before_it_is_stopped() {
    let server = Server::start(&[]).await;
    let (cli, _other) = (server.cli(), server.provider("orders", instance(1)).await);
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (address, subscriber) = (socket.local_addr().unwrap(), server.subscriber("orders").await);
    let mut register = cli.start(&format!("register orders {address} --timeout 50s -- /bin/cat"));
    let mut input = register.process.stdin.take().unwrap();
    let mut echo = async |register: &mut Running| {
        input.write_all(b"alive\n").await.unwrap();
        assert_eq!(register.line().await, "alive");
    };
    echo(&mut register).await;
    assert_eq!(cli.json("instances orders").await["total"], 1);
    let _listener = socket.listen(8).unwrap();
    subscriber.told("orders", &[1, address.port()]).await;

    subscriber.set_acknowledging(false);
    register.signal(Signal::TERM);
    eventually(async || cli.column("instances orders", "/state").await, |it| *it == json!(["serving", "drained"]))
        .await;
    echo(&mut register).await;
    drop(subscriber);
    assert_eq!(register.code().await, Some(0));
    assert_eq!(cli.json("instances orders").await["total"], 1);

    assert_eq!(cli.run(&format!("register orders {address} -- /bin/false")).await.code, 1);
    cli.fails(&format!("register orders {address} -- ./absent"), 1, "cannot run ./absent").await;
}
