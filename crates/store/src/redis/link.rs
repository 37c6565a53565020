//! A `Link` carries commands to one server or to a Redis Cluster, one at a time or in batches.

use futures_util::{StreamExt, stream};
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster_async::ClusterConnection;
use redis::{Cmd, FromRedisValue, RedisResult, ScriptInvocation};

const COMMANDS_PER_PIPELINE: usize = 500;
/// How many calls of one batch may be waiting for a cluster's nodes.
const CALLS_IN_FLIGHT: usize = 256;

#[derive(Clone)]
pub(super) enum Link {
    Server(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Link {
    pub(super) async fn query<T: FromRedisValue>(self, command: Cmd) -> RedisResult<T> {
        match self {
            Self::Server(mut server) => command.query_async(&mut server).await,
            Self::Cluster(mut cluster) => command.query_async(&mut cluster).await,
        }
    }

    pub(super) async fn invoke<T: FromRedisValue>(
        self,
        script: ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        match self {
            Self::Server(mut server) => script.invoke_async(&mut server).await,
            Self::Cluster(mut cluster) => script.invoke_async(&mut cluster).await,
        }
    }

    /// Gives the answers in the order of the commands.
    pub(super) async fn query_each<T: FromRedisValue>(
        self,
        commands: Vec<Cmd>,
    ) -> RedisResult<Vec<T>> {
        match self {
            Self::Server(mut server) => query_in_pipelines(&mut server, commands).await,
            // A pipeline must stay within a slot, and fails while that slot is being moved.
            Self::Cluster(_) => {
                let calls = commands.into_iter().map(|one| self.clone().query(one));
                finish_all(calls.collect()).await
            }
        }
    }

    pub(super) async fn invoke_each(self, scripts: Vec<ScriptInvocation<'_>>) -> RedisResult<()> {
        if let Self::Cluster(_) = self {
            let calls = scripts.into_iter().map(|one| self.clone().invoke(one));
            return finish_all::<()>(calls.collect()).await.map(drop);
        }
        // One by one, so that the server serves others in between.
        for script in scripts {
            self.clone().invoke::<()>(script).await?;
        }
        Ok(())
    }
}

async fn query_in_pipelines<T: FromRedisValue>(
    server: &mut impl ConnectionLike,
    commands: Vec<Cmd>,
) -> RedisResult<Vec<T>> {
    let mut answers = Vec::with_capacity(commands.len());
    for part in commands.chunks(COMMANDS_PER_PIPELINE) {
        let mut pipeline = redis::pipe();
        for command in part {
            pipeline.add_command(command.clone());
        }
        let values: Vec<redis::Value> = pipeline.query_async(server).await?;
        for value in values {
            answers.push(redis::from_redis_value(value)?);
        }
    }
    Ok(answers)
}

/// Goes on after a failure, so that one lost node does not keep writes from the others.
async fn finish_all<T>(calls: Vec<impl Future<Output = RedisResult<T>>>) -> RedisResult<Vec<T>> {
    let answers: Vec<_> = stream::iter(calls)
        .buffered(CALLS_IN_FLIGHT)
        .collect()
        .await;
    answers.into_iter().collect()
}
