//! `Cluster` runs a scratch Redis Cluster, whose user has only the permissions that the docs ask
//! for. It takes seconds to form, so one test runs every case on it.

use super::fixtures::{LONG, TIME, bot_login, entry, eventually, held, playing};
use super::server::documented_rule;
use crate::redis::{RedisOptions, RedisStore};
use crate::store::{Store, Versioned};
use redis::Cmd;
use std::collections::BTreeSet;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;
use throng_domain::registry::RegistryKey;
use throng_domain::{CharacterId, WorldId};

struct Node {
    child: Child,
    port: u16,
    folder: TempDir,
}

impl Node {
    fn start() -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, bus_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let folder = tempfile::tempdir().unwrap();
        let config = format!(
            "bind 127.0.0.1\nport {port}\ncluster-enabled yes\ncluster-port {bus_port}\nsave \"\"\n{}\n",
            documented_rule("throng-cluster")
        );
        std::fs::write(folder.path().join("conf"), config).unwrap();
        Self {
            child: Self::spawn(&folder),
            port,
            folder,
        }
    }

    fn spawn(folder: &TempDir) -> Child {
        let mut command = Command::new("redis-server");
        command.arg("./conf").current_dir(folder);
        command.stdout(Stdio::null()).spawn().unwrap()
    }

    fn stop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    /// Runs a command as the default user, who may do anything.
    fn ask<T: redis::FromRedisValue>(&self, command: &Cmd) -> redis::RedisResult<T> {
        let client = redis::Client::open(("127.0.0.1", self.port))?;
        command.query(&mut client.get_connection()?)
    }

    async fn until_info_has(&self, text: &str) {
        let info = || self.ask::<String>(redis::cmd("CLUSTER").arg("INFO"));
        eventually(async || info().is_ok_and(|info| info.contains(text))).await;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stop();
    }
}

pub(super) struct Cluster {
    nodes: [Node; 3],
}

impl Cluster {
    pub(super) async fn start() -> Self {
        let nodes = [(); 3].map(|()| Node::start());
        for node in &nodes {
            node.until_info_has("cluster_state").await;
        }
        let created = Command::new("redis-cli")
            .args(["--cluster", "create"])
            .args(nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)))
            .arg("--cluster-yes")
            .output()
            .unwrap();
        assert!(created.status.success(), "{created:?}");
        for node in &nodes {
            node.until_info_has("cluster_state:ok").await;
        }
        Self { nodes }
    }

    /// A store that shares no key with one of another name.
    pub(super) fn store(&self, name: &str) -> RedisStore {
        let port = self.nodes[0].port;
        let options = RedisOptions {
            prefix: Some(format!("throng:{name}")),
            ..RedisOptions::default()
        };
        let url = format!("redis+cluster://throng-cluster:PASSWORD@127.0.0.1:{port}");
        RedisStore::new(&url, &options).unwrap()
    }

    fn keys_by_node(&self, pattern: &str) -> [Vec<String>; 3] {
        let nodes = self.nodes.each_ref();
        nodes.map(|node| node.ask(&Cmd::keys(pattern)).unwrap())
    }

    pub(super) async fn records_spread_evenly_and_a_scan_finds_them_all(&self) {
        let store = self.store("spread");
        let crowd: Vec<_> = (0..3000).map(|id| playing(0, id, TIME)).collect();
        store.save(&crowd, LONG).await.unwrap();
        for keys in self.keys_by_node("throng:spread:*:character:*") {
            assert!(keys.len().abs_diff(1000) < 50, "{}", keys.len());
        }
        let mut found = BTreeSet::new();
        let mut cursor = 0;
        loop {
            let page = store.records(cursor).await.unwrap();
            found.extend(page.records.iter().map(|record| record.character.0));
            cursor = page.cursor;
            if cursor == 0 {
                break;
            }
        }
        assert_eq!(found, BTreeSet::from_iter(0..3000));
    }

    pub(super) async fn forgotten_deletions_leave_nothing(&self) {
        let store = self.store("tidy");
        let keys = [
            RegistryKey::World(WorldId(5)),
            RegistryKey::Character(CharacterId(1)),
        ];
        let created = keys.map(|key| entry(key, TIME, None));
        store.merge(&created).await.unwrap();
        let saves = [
            playing(0, 1, TIME),
            playing(5, 2, TIME),
            playing(0, 3, bot_login(TIME)),
        ];
        store.save(&saves, LONG).await.unwrap();
        let deletions = keys.map(|key| entry(key, TIME + 1, Some(TIME + 2)));
        store.merge(&deletions).await.unwrap();
        store.erase(&deletions).await.unwrap();
        store.expire_bots(Duration::ZERO).await.unwrap();

        // Neither older entry may weaken the deletions.
        store.merge(&created).await.unwrap();
        store.forget(&created).await.unwrap();
        store.save(&saves[..2], LONG).await.unwrap();
        assert_eq!(held(&store, &[(0, 1), (5, 2)]).await, [false, false]);
        store.forget(&deletions).await.unwrap();
        assert_eq!(self.keys_by_node("throng:tidy:*").concat(), [""; 0]);
    }

    pub(super) async fn one_evicting_primary_is_refused(&self) {
        let node = &self.nodes[2];
        let run = |words: &[&str]| node.ask::<()>(redis::cmd(words[0]).arg(&words[1..]));
        run(&["ACL", "SETUSER", "throng-cluster", "+info"]).unwrap();
        let store = self.store("policy");
        store.members().await.unwrap();
        run(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]).unwrap();
        let refusal = async || store.members().await.err().map(|error| error.to_string());
        eventually(async || {
            refusal()
                .await
                .is_some_and(|text| text.contains("allkeys-lru"))
        })
        .await;
        run(&["CONFIG", "SET", "maxmemory-policy", "noeviction"]).unwrap();
    }

    /// A primary that restarts keeps its slots, so only its closed connection tells of the loss.
    pub(super) async fn a_restart_counts_as_a_new_connection(&mut self) {
        let store = self.store("restart");
        store.save(&[playing(0, 1, TIME)], LONG).await.unwrap();
        let before = store.connections();
        let node = &mut self.nodes[1];
        node.stop();
        node.child = Node::spawn(&node.folder);
        eventually(async || store.connections() > before).await;
    }
}
