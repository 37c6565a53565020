//! These tests cover the version by which services skip reading an unchanged topology.

use super::fixtures::{LONG, eventually};
use super::server::Server;
use crate::presence::Presence;
use crate::store::Store;
use redis::Cmd;
use std::sync::Arc;
use std::time::Duration;
use throng_domain::{Assignment, Member, NodeId, Role, Topology, WorldId};
use throng_runtime::Readiness;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

fn member(id: u32, role: Role) -> Member {
    Member {
        id: NodeId(id),
        role,
        protocol: throng_rpc::CLUSTER_PROTOCOL,
        ..Member::default()
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_version_changes_with_everything_but_a_load() {
    let server = Server::start("redis-server").await;
    let store = server.store();
    let mut known = None;
    let mut has_changed = async || {
        let reading = store.topology(WorldId::MAIN, known).await.unwrap();
        reading.map(|reading| known = reading.version).is_some()
    };
    let mut host = member(1, Role::ZoneHost);
    store.join(&host, LONG).await.unwrap();
    assert!(has_changed().await);

    host.players = 7;
    host.ticks_by_time = vec![1, 2];
    host.zones = vec![Default::default()];
    host.usage = Some(Default::default());
    store.join(&host, LONG).await.unwrap();
    store.leave(NodeId(2)).await.unwrap();
    assert!(!has_changed().await);
    assert_eq!(store.members().await.unwrap(), [host.clone()]);

    for is_closing in [true, false] {
        host.is_closing = is_closing;
        store.join(&host, LONG).await.unwrap();
        assert!(has_changed().await);
    }
    for is_new in [true, false] {
        let assignments = [Assignment::default()];
        store.assign(WorldId::MAIN, &assignments).await.unwrap();
        assert_eq!(has_changed().await, is_new);
    }
    store.join(&host, Duration::ZERO).await.unwrap();
    assert!(has_changed().await, "it has expired");
    store.join(&host, LONG).await.unwrap();
    assert!(has_changed().await);
    store.leave(host.id).await.unwrap();
    assert!(has_changed().await);
    server.ask::<()>(Cmd::del("throng:v1:fact-ranks"));
    assert!(has_changed().await, "the version is lost");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn only_a_director_follows_loads_and_everyone_follows_members() {
    let server = Server::start("redis-server").await;
    let store = Arc::new(server.store());
    let watch_as = |own: Member| {
        let (topology, seen) = watch::channel(Topology::default());
        let presence = Presence {
            id: own.id,
            store: store.clone(),
            readiness: Readiness::new("test", &[]),
            topology,
        };
        tokio::spawn(presence.keep(move || Some(own.clone()), CancellationToken::new()));
        seen
    };
    let mut busy = member(3, Role::Gateway);
    store.join(&busy, LONG).await.unwrap();
    let director = watch_as(member(1, Role::Director));
    let mut host = watch_as(member(2, Role::ZoneHost));
    eventually(async || host.borrow().members.len() == 3).await;

    busy.players = 9;
    store.join(&busy, LONG).await.unwrap();
    eventually(async || director.borrow().members.contains(&busy)).await;
    host.mark_unchanged();
    host.changed().await.unwrap();
    assert_eq!(host.borrow().members[2].players, 0);
    store.leave(busy.id).await.unwrap();
    eventually(async || !host.borrow().is_listed(busy.id)).await;
}
