//! The store in Redis.

use crate::{Checkpoint, Store, StoreError};
use async_trait::async_trait;
use prost::Message;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, AsyncConnectionConfig, Client, ConnectionAddr, RedisResult, Script};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use throng_rpc::NodeId;
use throng_rpc::cluster::{Assignments, Epoch, Member, Record};

/// Starts every key. The number is the version of the keys' layout.
const PREFIX: &str = "throng:v1";
const TIMEOUT: Duration = Duration::from_secs(1);
/// Redis serves nobody else while a script runs, so a large batch is saved in parts.
const CHECKPOINTS_PER_CALL: usize = 500;

static SAVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/save.lua")));
static JOIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/join.lua")));
static MEMBERS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/members.lua")));
static LEAD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/lead.lua")));

fn record_key(world: u32, character: u64) -> String {
    format!("{PREFIX}:world:{world}:character:{character}")
}

fn session_key(world: u32, character: u64) -> String {
    format!("{PREFIX}:world:{world}:session:{character}")
}

fn placement_key(world: u32) -> String {
    format!("{PREFIX}:world:{world}:placement")
}

fn member_keys() -> [String; 2] {
    [format!("{PREFIX}:members"), format!("{PREFIX}:member-deadlines")]
}

/// Lua's numbers are doubles and its comparison of strings follows the locale, so ranks are padded decimal digits.
fn rank_text(record: &Record) -> String {
    let (Epoch { login, resume, gateway, hop }, sequence) = record.rank();
    format!("{login:020}{resume:010}{gateway:010}{hop:010}{sequence:020}")
}

fn millis(life: Duration) -> u64 {
    life.as_millis() as u64
}

fn decode<M: Message + Default>(bytes: Option<Vec<u8>>) -> Result<Option<M>, StoreError> {
    Ok(bytes.map(|bytes| M::decode(&bytes[..])).transpose()?)
}

pub struct RedisStore {
    client: Client,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl RedisStore {
    /// Connects on first use, and again after each failure.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        Ok(Self { client: Client::open(url).map_err(StoreError::Url)?, connection: Mutex::default() })
    }

    /// The server's host and port, unless it is on a Unix socket.
    pub fn tcp_address(&self) -> Option<(&str, u16)> {
        match self.client.get_connection_info().addr() {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => Some((host, *port)),
            _ => None,
        }
    }

    fn keep(&self, connection: Option<MultiplexedConnection>) {
        *self.connection.lock().expect("no holder panics") = connection;
    }

    async fn connection(&self) -> RedisResult<MultiplexedConnection> {
        if let Some(open) = self.connection.lock().expect("no holder panics").clone() {
            return Ok(open);
        }
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
        let fresh = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        self.keep(Some(fresh.clone()));
        Ok(fresh)
    }

    async fn run<T, F>(&self, command: impl FnOnce(MultiplexedConnection) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let result = async { command(self.connection().await?).await }.await;
        result.map_err(|cause| {
            self.keep(None);
            // The address and not the URL, which may hold a password.
            StoreError::Redis { address: self.client.get_connection_info().addr().to_string(), cause }
        })
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn save(&self, checkpoints: &[Checkpoint], session_life: Duration) -> Result<(), StoreError> {
        for part in checkpoints.chunks(CHECKPOINTS_PER_CALL) {
            let mut call = SAVE.arg(millis(session_life));
            for Checkpoint { record, is_playing } in part {
                let world = record.zone().world;
                let epoch = if *is_playing { record.epoch().encode_to_vec() } else { Vec::new() };
                call.key(record_key(world, record.character)).key(session_key(world, record.character));
                call.arg(rank_text(record)).arg(record.encode_to_vec()).arg(epoch);
            }
            self.run(|mut redis| async move { call.invoke_async::<()>(&mut redis).await }).await?;
        }
        Ok(())
    }

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError> {
        decode(self.run(|mut redis| async move { redis.hget(record_key(world, character), "record").await }).await?)
    }

    async fn session(&self, world: u32, character: u64) -> Result<Option<Epoch>, StoreError> {
        decode(self.run(|mut redis| async move { redis.get(session_key(world, character)).await }).await?)
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        let mut call = JOIN.key(&member_keys());
        call.arg(member.id).arg(member.encode_to_vec()).arg(millis(life));
        self.run(|mut redis| async move { call.invoke_async(&mut redis).await }).await
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        let ([members, deadlines], mut both) = (member_keys(), redis::pipe());
        both.hdel(members, member).zrem(deadlines, member);
        self.run(|mut redis| async move { both.exec_async(&mut redis).await }).await
    }

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let call = MEMBERS.key(&member_keys());
        let encoded: Vec<Vec<u8>> = self.run(|mut redis| async move { call.invoke_async(&mut redis).await }).await?;
        let mut members = encoded.iter().map(|bytes| Member::decode(&bytes[..])).collect::<Result<Vec<_>, _>>()?;
        members.sort_by_key(|member| member.id);
        Ok(members)
    }

    async fn lead(&self, world: u32, director: NodeId, life: Duration) -> Result<bool, StoreError> {
        let mut call = LEAD.key(format!("{PREFIX}:world:{world}:leader"));
        call.arg(director).arg(millis(life));
        self.run(|mut redis| async move { call.invoke_async(&mut redis).await }).await
    }

    async fn assign(&self, world: u32, assignments: &Assignments) -> Result<(), StoreError> {
        self.run(|mut redis| async move { redis.set(placement_key(world), assignments.encode_to_vec()).await }).await
    }

    async fn assignments(&self, world: u32) -> Result<Assignments, StoreError> {
        let encoded = self.run(|mut redis| async move { redis.get(placement_key(world)).await }).await?;
        Ok(decode(encoded)?.unwrap_or_default())
    }
}
