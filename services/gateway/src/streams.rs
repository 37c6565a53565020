//! One gRPC stream to each zone host, or to each director, reopened whenever it breaks.

use rustc_hash::FxHashMap;
use std::time::Duration;
use throng_rpc::cluster::director_service_client::DirectorServiceClient;
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{AttendRequest, AttendResponse, LinkRequest, LinkResponse, Role};
use throng_rpc::{NodeId, PeerChannel, Tokens};
use throng_store::Topology;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Response, Status, Streaming};

const REOPEN_AFTER: Duration = Duration::from_millis(250);
const OPEN_TIMEOUT: Duration = Duration::from_secs(3);
/// A few seconds of batches. A peer that falls further behind has its stream closed.
const QUEUED_BATCHES: usize = 512;
const QUEUED_EVENTS: usize = 256;

/// What a gateway sends on one kind of stream.
pub(crate) trait Batch: Sized + Send + 'static {
    type Answer: Send;
    const PEER: (Role, &str);

    fn first(gateway: NodeId) -> Self;

    fn call(
        channel: PeerChannel,
        batches: ReceiverStream<Self>,
    ) -> impl Future<Output = Result<Response<Streaming<Self::Answer>>, Status>> + Send;
}

impl Batch for LinkRequest {
    type Answer = LinkResponse;
    const PEER: (Role, &str) = (Role::ZoneHost, "zone host");

    fn first(gateway: NodeId) -> Self {
        Self {
            gateway,
            ..Self::default()
        }
    }

    async fn call(
        channel: PeerChannel,
        batches: ReceiverStream<Self>,
    ) -> Result<Response<Streaming<LinkResponse>>, Status> {
        ZoneHostServiceClient::new(channel).link(batches).await
    }
}

impl Batch for AttendRequest {
    type Answer = AttendResponse;
    const PEER: (Role, &str) = (Role::Director, "director");

    fn first(gateway: NodeId) -> Self {
        Self {
            gateway,
            ..Self::default()
        }
    }

    async fn call(
        channel: PeerChannel,
        batches: ReceiverStream<Self>,
    ) -> Result<Response<Streaming<AttendResponse>>, Status> {
        DirectorServiceClient::new(channel).attend(batches).await
    }
}

pub(crate) enum LinkEvent<B: Batch> {
    Opened(NodeId, mpsc::Sender<B>),
    Batch(NodeId, B::Answer),
    /// It broke, or could not be opened.
    Closed(NodeId, String),
}

pub(crate) struct Streams<B: Batch> {
    gateway: NodeId,
    tokens: Tokens,
    sender: mpsc::Sender<LinkEvent<B>>,
    pub(crate) events: mpsc::Receiver<LinkEvent<B>>,
    tasks: FxHashMap<NodeId, AbortOnDropHandle<()>>,
    streams: FxHashMap<NodeId, mpsc::Sender<B>>,
}

impl<B: Batch> Streams<B> {
    pub(crate) fn new(gateway: NodeId, tokens: Tokens) -> Self {
        let (sender, events) = mpsc::channel(QUEUED_EVENTS);
        Self {
            gateway,
            tokens,
            sender,
            events,
            tasks: FxHashMap::default(),
            streams: FxHashMap::default(),
        }
    }

    /// Dials new peers. One that is no longer listed is kept while its stream lasts, since the store may have lost it.
    pub(crate) fn follow(&mut self, topology: &Topology) {
        let is_listed = |peer: NodeId| topology.members.iter().any(|member| member.id == peer);
        self.tasks
            .retain(|peer, _| self.streams.contains_key(peer) || is_listed(*peer));
        for peer in topology.with_role(B::PEER.0) {
            self.tasks.entry(peer.id).or_insert_with(|| {
                let (tokens, events) = (self.tokens.clone(), self.sender.clone());
                let link = Link {
                    gateway: self.gateway,
                    peer: peer.id,
                    address: peer.address.clone(),
                    tokens,
                    events,
                };
                AbortOnDropHandle::new(tokio::spawn(link.keep_open()))
            });
        }
    }

    /// Returns false for the stream of a peer that has been given up meanwhile.
    pub(crate) fn opened(&mut self, peer: NodeId, stream: mpsc::Sender<B>) -> bool {
        self.tasks.contains_key(&peer) && self.streams.insert(peer, stream).is_none()
    }

    /// Returns whether it was open.
    pub(crate) fn closed(&mut self, peer: NodeId) -> bool {
        self.streams.remove(&peer).is_some()
    }

    /// Returns the peers whose batches could not be queued.
    pub(crate) fn send(&self, batches: impl IntoIterator<Item = (NodeId, B)>) -> Vec<NodeId> {
        let is_sent = |peer, batch| {
            self.streams
                .get(&peer)
                .is_some_and(|stream| stream.try_send(batch).is_ok())
        };
        batches
            .into_iter()
            .filter_map(|(peer, batch)| (!is_sent(peer, batch)).then_some(peer))
            .collect()
    }
}

struct Link<B: Batch> {
    gateway: NodeId,
    peer: NodeId,
    address: String,
    tokens: Tokens,
    events: mpsc::Sender<LinkEvent<B>>,
}

impl<B: Batch> Link<B> {
    async fn keep_open(self) {
        let mut last_cause = String::new();
        loop {
            let cause = self
                .stream()
                .await
                .err()
                .map_or("it closed the stream".into(), |error| {
                    throng_rpc::explain(&error)
                });
            if cause != last_cause {
                tracing::info!(
                    cause,
                    address = self.address,
                    "no stream to a {}",
                    B::PEER.1
                );
                last_cause.clone_from(&cause);
            }
            let closed = LinkEvent::Closed(
                self.peer,
                format!("the {} at {}: {cause}", B::PEER.1, self.address),
            );
            if self.events.send(closed).await.is_err() {
                return;
            }
            tokio::time::sleep(REOPEN_AFTER).await;
        }
    }

    async fn stream(&self) -> Result<(), Status> {
        let channel = throng_rpc::connect_to_peer(self.peer, &self.address, &self.tokens)?;
        let (requests, queued) = mpsc::channel(QUEUED_BATCHES);
        requests
            .try_send(B::first(self.gateway))
            .expect("the queue is empty");
        let opened =
            tokio::time::timeout(OPEN_TIMEOUT, B::call(channel, ReceiverStream::new(queued))).await;
        let mut responses = opened
            .or(Err(Status::deadline_exceeded("it does not answer")))??
            .into_inner();
        let mut event = Some(LinkEvent::Opened(self.peer, requests));
        while let Some(next) = event {
            self.events
                .send(next)
                .await
                .or(Err(Status::cancelled("the gateway has stopped")))?;
            event = responses
                .message()
                .await?
                .map(|batch| LinkEvent::Batch(self.peer, batch));
        }
        Ok(())
    }
}
