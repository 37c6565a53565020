//! `Server` runs a scratch Redis, whose user has only the permissions that the docs ask for.

use super::fixtures::{LONG, checkpoint, entry, eventually};
use crate::error::StoreError;
use crate::redis::{RedisOptions, RedisStore};
use crate::store::Store;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;
use throng_domain::registry::RegistryKey;
use throng_domain::{CharacterId, Member, NodeId, ObjectId, WorldId};

pub(super) fn documented_rule(user: &str) -> &'static str {
    include_str!("../../../../docs/redis.md")
        .lines()
        .find(|line| line.starts_with(&format!("user {user} on")))
        .unwrap()
}

pub(super) struct Server {
    child: Child,
    folder: TempDir,
}

impl Server {
    pub(super) async fn start(program: &str) -> Self {
        Self::with_rule(program, documented_rule("throng")).await
    }

    pub(super) async fn with_permission(permission: &str) -> Self {
        Self::with_rule(
            "redis-server",
            &format!("{} {permission}", documented_rule("throng")),
        )
        .await
    }

    async fn with_rule(program: &str, rule: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = format!(
            "port 0\nunixsocket socket\nsave \"\"\nuser default off\nuser admin on >admin ~* +@all\n{rule}\n"
        );
        std::fs::write(folder.path().join("conf"), config).unwrap();
        let child = Command::new(program)
            .arg("./conf")
            .current_dir(&folder)
            .stdout(Stdio::null())
            .spawn();
        let server = Self {
            child: child.unwrap_or_else(|error| panic!("{program}: {error}")),
            folder,
        };
        let client = redis::Client::open(server.url()).unwrap();
        eventually(async || client.get_multiplexed_async_connection().await.is_ok()).await;
        server
    }

    fn url(&self) -> String {
        format!(
            "redis+unix://{}/socket?user=throng&pass=PASSWORD",
            self.folder.path().display()
        )
    }

    /// Runs a command as a user that may do anything.
    #[track_caller]
    pub(super) fn ask<T: redis::FromRedisValue>(&self, command: redis::Cmd) -> T {
        let url = format!(
            "redis+unix://{}/socket?user=admin&pass=admin",
            self.folder.path().display()
        );
        command
            .query(&mut redis::Client::open(url).unwrap().get_connection().unwrap())
            .unwrap()
    }

    pub(super) fn store(&self) -> RedisStore {
        RedisStore::new(&self.url(), &RedisOptions::default()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

async fn use_every_command(store: &dyn Store) -> Result<(), StoreError> {
    store
        .save(
            &[
                checkpoint(WorldId::MAIN, [1; 4], 1, true),
                checkpoint(WorldId::MAIN, [1; 4], 2, false),
            ],
            LONG,
        )
        .await?;
    store.join(&Member::default(), Duration::ZERO).await?;
    store.members().await?;
    store.leave(NodeId(0)).await?;
    let key = RegistryKey::Object(WorldId::MAIN, ObjectId(1));
    let entries = [entry(key, 1, None)];
    store.merge(&entries).await?;
    store.registry_page(Default::default()).await?;
    store.forget(&entries).await?;
    store.last_logins(&[CharacterId(1)]).await?;
    store.assign(WorldId::MAIN, &[]).await
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_documented_rule_grants_nothing_that_is_not_needed() {
    let rule = documented_rule("throng");
    use_every_command(&Server::start("redis-server").await.store())
        .await
        .unwrap();
    for permission in rule.split(' ').filter(|word| word.starts_with('+')) {
        let server =
            Server::with_rule("redis-server", &format!("{rule} -{}", &permission[1..])).await;
        assert!(
            use_every_command(&server.store()).await.is_err(),
            "{permission} is not needed"
        );
    }
}
