//! Streams keep one gRPC stream open to each zone host, or to each director, and convert batches to
//! and from protobuf.

use crate::timers::{STREAM_OPEN_TIMEOUT, STREAM_REOPEN_DELAY};
use rustc_hash::FxHashMap;
use std::hash::Hash;
use throng_domain::messages::{DirectorToGateway, GatewayToDirector, GatewayToHost, HostToGateway};
use throng_domain::{DirectorId, GatewayId, HostId, Member, NodeId, Topology};
use throng_rpc::cluster::director_service_client::DirectorServiceClient;
use throng_rpc::cluster::zone_host_service_client::ZoneHostServiceClient;
use throng_rpc::cluster::{StreamInputsRequest, StreamSessionsRequest};
use throng_rpc::{Batch, PeerChannel, Tokens};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Response, Status, Streaming};

/// A few seconds of batches. A peer that falls further behind has its stream closed.
const QUEUED_MESSAGES: usize = 512;
const QUEUED_EVENTS: usize = 256;

type Answers<B> = Response<Streaming<<<B as Outgoing>::Answer as Batch>::Message>>;

/// The batch that a gateway sends on one kind of stream.
pub(super) trait Outgoing: Batch<Message: 'static> + 'static {
    type Peer: Copy + Eq + Hash + Into<NodeId> + Send + Sync;
    type Answer: Batch + Send;
    const PEER_NAME: &str;

    fn peers(topology: &Topology) -> impl Iterator<Item = (Self::Peer, &Member)>;

    /// The message that tells the peer who is calling.
    fn first_message(gateway: GatewayId) -> Self::Message;

    fn call(
        channel: PeerChannel,
        messages: ReceiverStream<Self::Message>,
    ) -> impl Future<Output = Result<Answers<Self>, Status>> + Send;
}

impl Outgoing for GatewayToHost {
    type Peer = HostId;
    type Answer = HostToGateway;
    const PEER_NAME: &str = "zone host";

    fn peers(topology: &Topology) -> impl Iterator<Item = (HostId, &Member)> {
        topology.hosts()
    }

    fn first_message(gateway: GatewayId) -> StreamInputsRequest {
        StreamInputsRequest {
            gateway: gateway.0,
            ..Default::default()
        }
    }

    async fn call(
        channel: PeerChannel,
        messages: ReceiverStream<StreamInputsRequest>,
    ) -> Result<Answers<Self>, Status> {
        ZoneHostServiceClient::new(channel)
            .stream_inputs(messages)
            .await
    }
}

impl Outgoing for GatewayToDirector {
    type Peer = DirectorId;
    type Answer = DirectorToGateway;
    const PEER_NAME: &str = "director";

    fn peers(topology: &Topology) -> impl Iterator<Item = (DirectorId, &Member)> {
        topology.directors()
    }

    fn first_message(gateway: GatewayId) -> StreamSessionsRequest {
        StreamSessionsRequest {
            gateway: gateway.0,
            ..Default::default()
        }
    }

    async fn call(
        channel: PeerChannel,
        messages: ReceiverStream<StreamSessionsRequest>,
    ) -> Result<Answers<Self>, Status> {
        DirectorServiceClient::new(channel)
            .stream_sessions(messages)
            .await
    }
}

pub(super) enum StreamEvent<B: Outgoing> {
    Opened(B::Peer, mpsc::Sender<B::Message>),
    Batch(B::Peer, B::Answer),
    /// The stream broke, or could not be opened, for this cause.
    Closed(B::Peer, String),
}

pub(super) struct Streams<B: Outgoing> {
    gateway: GatewayId,
    tokens: Tokens,
    event_sender: mpsc::Sender<StreamEvent<B>>,
    pub(super) events: mpsc::Receiver<StreamEvent<B>>,
    tasks: FxHashMap<B::Peer, AbortOnDropHandle<()>>,
    streams: FxHashMap<B::Peer, mpsc::Sender<B::Message>>,
}

impl<B: Outgoing> Streams<B> {
    pub(super) fn new(gateway: GatewayId, tokens: Tokens) -> Self {
        let (event_sender, events) = mpsc::channel(QUEUED_EVENTS);
        Self {
            gateway,
            tokens,
            event_sender,
            events,
            tasks: FxHashMap::default(),
            streams: FxHashMap::default(),
        }
    }

    /// Returns the peers whose batches could not be queued.
    pub(super) fn send(&self, batches: impl IntoIterator<Item = (B::Peer, B)>) -> Vec<B::Peer> {
        let mut failed = Vec::new();
        for (peer, batch) in batches {
            if self.try_send(peer, batch).is_none() {
                failed.push(peer);
            }
        }
        failed
    }

    fn try_send(&self, peer: B::Peer, batch: B) -> Option<()> {
        let stream = self.streams.get(&peer)?;
        for message in batch.into_messages() {
            stream.try_send(message).ok()?;
        }
        Some(())
    }

    /// Dials new peers. A peer that is no longer listed is kept while its stream lasts, since the
    /// store may have lost its listing.
    pub(super) fn set_topology(&mut self, topology: &Topology) {
        self.tasks
            .retain(|peer, _| self.streams.contains_key(peer) || topology.is_listed(*peer));
        for (peer, member) in B::peers(topology) {
            self.tasks.entry(peer).or_insert_with(|| {
                let task = StreamTask {
                    gateway: self.gateway,
                    peer,
                    address: member.address.clone(),
                    tokens: self.tokens.clone(),
                    events: self.event_sender.clone(),
                };
                AbortOnDropHandle::new(tokio::spawn(task.keep_open()))
            });
        }
    }

    /// Returns false for the stream of a peer that has been given up meanwhile.
    pub(super) fn opened(&mut self, peer: B::Peer, stream: mpsc::Sender<B::Message>) -> bool {
        self.tasks.contains_key(&peer) && self.streams.insert(peer, stream).is_none()
    }

    /// Returns whether the stream was open.
    pub(super) fn closed(&mut self, peer: B::Peer) -> bool {
        self.streams.remove(&peer).is_some()
    }
}

/// Reads one peer's stream, and opens it again whenever it breaks.
struct StreamTask<B: Outgoing> {
    gateway: GatewayId,
    peer: B::Peer,
    address: String,
    tokens: Tokens,
    events: mpsc::Sender<StreamEvent<B>>,
}

impl<B: Outgoing> StreamTask<B> {
    async fn keep_open(self) {
        let mut last_cause = String::new();
        loop {
            let cause = match self.stream().await {
                Ok(()) => "it closed the stream".into(),
                Err(error) => throng_rpc::explain(&error),
            };
            if cause != last_cause {
                tracing::info!(
                    cause,
                    address = self.address,
                    "no stream to a {}",
                    B::PEER_NAME
                );
                last_cause.clone_from(&cause);
            }
            let cause = format!("the {} at {}: {cause}", B::PEER_NAME, self.address);
            if self
                .emit(StreamEvent::Closed(self.peer, cause))
                .await
                .is_err()
            {
                return;
            }
            tokio::time::sleep(STREAM_REOPEN_DELAY).await;
        }
    }

    async fn stream(&self) -> Result<(), Status> {
        let channel = throng_rpc::connect_to_peer(self.peer.into(), &self.address, &self.tokens)?;
        let (requests, queued) = mpsc::channel(QUEUED_MESSAGES);
        requests
            .try_send(B::first_message(self.gateway))
            .expect("the queue is empty");
        let call = B::call(channel, ReceiverStream::new(queued));
        let mut answers = tokio::time::timeout(STREAM_OPEN_TIMEOUT, call)
            .await
            .map_err(|_| Status::deadline_exceeded("it does not answer"))??
            .into_inner();
        self.emit(StreamEvent::Opened(self.peer, requests)).await?;
        while let Some(message) = answers.message().await? {
            let batch = B::Answer::from_message(message);
            self.emit(StreamEvent::Batch(self.peer, batch)).await?;
        }
        Ok(())
    }

    async fn emit(&self, event: StreamEvent<B>) -> Result<(), Status> {
        let sent = self.events.send(event).await;
        sent.map_err(|_| Status::cancelled("the gateway has stopped"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::HostLinks;
    use crate::metrics::Metrics;
    use crate::route::Route;
    use crate::session_start::SessionStart;
    use throng_domain::messages::HostStatus;
    use throng_domain::{CharacterId, Duration, InputContent, WorldTime};

    #[test]
    fn five_mebibytes_of_attaches_are_split_under_the_limit_of_grpc() {
        let start = WorldTime::ZERO;
        let mut hosts = HostLinks::new(Metrics::register(&Default::default()));
        hosts.open(start, HostId(1));
        hosts.receive_status(start, HostId(1), HostStatus::default(), None);
        for id in 0..80 {
            let login = SessionStart {
                character: CharacterId(id),
                ..SessionStart::default()
            };
            let mut route = Route::begin(start, login, &mut hosts);
            let moves = InputContent::Moves(vec![0; 64 << 10].into());
            route.submit(start, moves, None, &mut hosts);
            route.receive_stored(None);
            let later = start + Duration::from_millis(500);
            route.poll(later, &mut hosts, |_| None).unwrap();
        }
        let attaches: Vec<_> = hosts
            .take_batches(start)
            .flat_map(|(_, batch)| batch.into_messages())
            .map(|message| message.attaches.len())
            .collect();
        assert_eq!(attaches.iter().sum::<usize>(), 80);
        assert!(attaches.iter().all(|&count| count <= 17), "{attaches:?}");
    }
}
