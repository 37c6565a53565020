//! The director's gRPC services.

use crate::{Applicant, Definition, Issuer, Metrics, Refused};
use std::sync::{Arc, Mutex};
use throng_authority::Arrival;
use throng_movement::Vec3;
use throng_rpc::cluster::director_service_server::DirectorService;
use throng_rpc::cluster::{FetchWorldRequest, FetchWorldResponse, Trace};
use throng_rpc::v1::game_service_server::GameService;
use throng_rpc::v1::{GetWorldRequest, GetWorldResponse, IssueTicketRequest, IssueTicketResponse};
use throng_runtime::{Span, now_us, timed};
use throng_store::{Store, Topology, call_span};
use tokio::sync::watch;
use tonic::{Request, Response, Status};

type Parts<T> = tokio_stream::Iter<std::vec::IntoIter<Result<T, Status>>>;

#[derive(Clone)]
pub(crate) struct Api {
    pub(crate) definition: Definition,
    pub(crate) issuer: Arc<Mutex<Issuer>>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) topology: watch::Receiver<Topology>,
    pub(crate) metrics: Metrics,
}

impl Api {
    fn definition(&self, world: u32) -> Result<&Definition, Status> {
        let is_known = world == self.definition.info.world;
        is_known.then_some(&self.definition).ok_or_else(|| Status::not_found(format!("world {world} does not exist")))
    }

    fn issue(&self, applicant: &Applicant) -> Result<(IssueTicketResponse, u64), Status> {
        let gateways = self.topology.borrow().gateways();
        let issued = self.issuer.lock().expect("no holder panics").issue(now_us(), applicant, &gateways);
        issued.inspect(|_| _ = self.metrics.tickets.inc()).map_err(|refused| match refused {
            Refused::NoGateway => Status::unavailable(refused.to_string()),
            _ => Status::invalid_argument(refused.to_string()),
        })
    }

    fn stream_world<T>(&self, world: u32, wrap: fn(GetWorldResponse) -> T) -> Result<Response<Parts<T>>, Status> {
        let parts: Vec<_> = self.definition(world)?.parts().into_iter().map(wrap).map(Ok).collect();
        Ok(Response::new(tokio_stream::iter(parts)))
    }
}

#[tonic::async_trait]
impl GameService for Api {
    type GetWorldStream = Parts<GetWorldResponse>;

    async fn issue_ticket(
        &self,
        request: Request<IssueTicketRequest>,
    ) -> Result<Response<IssueTicketResponse>, Status> {
        let IssueTicketRequest { character_id: character, world, position, relocate, profile } = request.into_inner();
        let rules = self.definition(world)?.world.rules();
        let profile = rules.profile_index(&profile).ok_or_else(|| {
            Status::invalid_argument(format!("profile must be empty or one of {:?}", rules.profiles.keys()))
        })?;
        let arrival = Arrival { feet: position.map(|at| Vec3::new(at.x, at.y, at.z)), relocate, profile };
        let (record, session) =
            tokio::join!(timed(self.store.record(world, character)), timed(self.store.session(world, character)));
        let issued = match (&record.1, &session.1) {
            (Err(error), _) | (_, Err(error)) => Err(Status::unavailable(error.to_string())),
            (Ok(record), Ok(session)) => self.issue(&Applicant {
                character,
                arrival,
                last_epoch: record.as_ref().and_then(|record| record.epoch),
                playing_on: session.map(|epoch| epoch.gateway),
            }),
        };
        let trace = Trace::of_login(character, issued.as_ref().map_or_else(|_| rand::random(), |&(_, login)| login));
        let failure = issued.as_ref().err().map(Status::message);
        tracing::debug!(character, failure, trace_id = trace.id(), "asked for a ticket");
        let spans = [
            Span::root(trace, "login", record.0.start..now_us()).about(character).failing(failure),
            call_span(&*self.store, trace, "record", &record),
            call_span(&*self.store, trace, "session", &session),
        ];
        spans.into_iter().for_each(|span| _ = self.metrics.tracer.emit(span));
        issued.map(|(ticket, _)| Response::new(ticket))
    }

    async fn get_world(&self, request: Request<GetWorldRequest>) -> Result<Response<Self::GetWorldStream>, Status> {
        self.stream_world(request.get_ref().world, |part| part)
    }
}

#[tonic::async_trait]
impl DirectorService for Api {
    type FetchWorldStream = Parts<FetchWorldResponse>;

    async fn fetch_world(
        &self,
        request: Request<FetchWorldRequest>,
    ) -> Result<Response<Self::FetchWorldStream>, Status> {
        self.stream_world(request.get_ref().world, |part| FetchWorldResponse { part: Some(part) })
    }
}
