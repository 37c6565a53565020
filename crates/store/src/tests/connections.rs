//! These tests cover servers that are absent or silent.

use crate::redis::{RedisOptions, RedisStore};
use crate::store::Store;
use futures_util::future::join_all;
use std::net::TcpListener;
use throng_domain::{CharacterId, WorldId};

#[tokio::test]
async fn an_unreachable_redis_is_named_without_its_password() {
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    for url in [
        format!("redis://user:hunter2@{closed}"),
        format!("redis+sentinel://user:hunter2@{closed}/main"),
        format!("redis+cluster://user:hunter2@{closed}"),
    ] {
        let error = RedisStore::new(&url, &RedisOptions::default())
            .unwrap()
            .members()
            .await
            .unwrap_err();
        assert!(
            error.to_string().contains(&closed.to_string())
                && !format!("{error:?}").contains("hunter2"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn concurrent_calls_share_one_attempt_to_connect() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://{}", silent.local_addr().unwrap());
    let store = RedisStore::new(&url, &RedisOptions::default()).unwrap();
    let answers =
        join_all((0..5000).map(|character| store.record(WorldId::MAIN, CharacterId(character))))
            .await;
    assert!(answers.iter().all(Result::is_err));
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}
