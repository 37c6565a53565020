//! What a migration needs of a store: the mark of its format, and all its records.

use crate::{MemoryStore, RedisStore, StoreError};
use async_trait::async_trait;
use prost::Message;
use redis::AsyncCommands;
use throng_rpc::cluster::Record;

#[derive(Debug, Default)]
pub struct RecordPage {
    pub records: Vec<Record>,
    /// The keys of those that are not records at all.
    pub unreadable: Vec<String>,
    /// Asks for the next page, or is 0 after the last.
    pub cursor: u64,
}

#[async_trait]
pub trait Versioned {
    /// None until it has been marked.
    async fn format(&self) -> Result<Option<u32>, StoreError>;

    /// Leaves a mark that is there already.
    async fn mark_format(&self, version: u32) -> Result<(), StoreError>;

    /// The records of all worlds, starting from cursor 0. One may come more than once.
    async fn records(&self, cursor: u64) -> Result<RecordPage, StoreError>;
}

impl RedisStore {
    fn format_key(&self) -> String {
        format!("{}:format", self.root)
    }
}

#[async_trait]
impl Versioned for RedisStore {
    async fn format(&self) -> Result<Option<u32>, StoreError> {
        self.run("format", |mut redis| async move {
            redis.get(self.format_key()).await
        })
        .await
    }

    async fn mark_format(&self, version: u32) -> Result<(), StoreError> {
        let set = redis::cmd("SET")
            .arg(self.format_key())
            .arg(version)
            .arg("NX")
            .clone();
        self.run("mark_format", |mut redis| async move {
            set.exec_async(&mut redis).await
        })
        .await
    }

    async fn records(&self, cursor: u64) -> Result<RecordPage, StoreError> {
        let (ids, cursor) = self.scan_records(cursor).await?;
        let values = self.read_encoded(&ids).await?;
        let mut page = RecordPage {
            cursor,
            ..RecordPage::default()
        };
        for (id, value) in ids.into_iter().zip(values) {
            match value.map(|bytes| Record::decode(&bytes[..])) {
                Some(Ok(record)) => page.records.push(record),
                Some(Err(_)) => page
                    .unreadable
                    .push(self.record_key(id.world, id.character)),
                // It has been deleted since the scan.
                None => {}
            }
        }
        Ok(page)
    }
}

#[async_trait]
impl Versioned for MemoryStore {
    async fn format(&self) -> Result<Option<u32>, StoreError> {
        Ok(self.tables().format)
    }

    async fn mark_format(&self, version: u32) -> Result<(), StoreError> {
        self.tables().format.get_or_insert(version);
        Ok(())
    }

    async fn records(&self, _: u64) -> Result<RecordPage, StoreError> {
        let records = self
            .tables()
            .records
            .values()
            .map(|saved| saved.record.clone())
            .collect();
        Ok(RecordPage {
            records,
            ..RecordPage::default()
        })
    }
}
