//! A director asks the store about a character before it issues a ticket, and traces the login.

use super::director::{Director, unavailable};
use crate::api::IssuedTicket;
use crate::timing::GATEWAY_LISTING_TIMEOUT;
use throng_domain::{CharacterId, LoginId, Trace};
use throng_rpc::v1::{IssueTicketRequest, IssueTicketResponse};
use throng_runtime::{Span, now, timed};
use throng_store::call_span;
use tonic::Status;

impl Director {
    pub(super) async fn ticket(
        &self,
        request: IssueTicketRequest,
    ) -> Result<IssueTicketResponse, Status> {
        let mut pending = self.plan(|game, now| game.admit(now, &request)).await?;
        let character = pending.character;
        let world = pending.spawn.world;

        // A gateway that has only just become ready is not in this director's list yet.
        let mut topology = self.topology.clone();
        let listed = async {
            _ = topology.wait_for(|it| !it.gateways().is_empty()).await;
            self.until(|game| (!game.awaits_gateway_listing(now())).then_some(()))
                .await;
        };
        _ = tokio::time::timeout(GATEWAY_LISTING_TIMEOUT, listed).await;

        if pending.is_bot {
            let logins = self.store.last_logins(&[character]).await;
            for login in logins.map_err(unavailable)? {
                pending.note_login(login);
            }
        }
        let (record, session) = tokio::join!(
            timed(self.store.record(world, character)),
            timed(self.store.session(world, character))
        );
        let issued = match (&record.1, &session.1) {
            (Err(error), _) | (_, Err(error)) => Err(unavailable(error.clone())),
            (Ok(record), Ok(session)) => {
                pending.note_stored(record.as_ref(), *session);
                let (issuer, topology) = &mut *self.issuer.lock().expect("no holder panics");
                let topology = topology.borrow_and_update();
                if topology.has_changed() {
                    issuer.follow(&topology);
                }
                issuer.issue(now(), &pending)
            }
        };

        let issued = match issued {
            Ok(ticket) => self.store_attributes(character, ticket).await,
            failed => failed,
        };

        self.metrics.tickets.inc_by(issued.is_ok().into());
        let login = match &issued {
            Ok(ticket) => ticket.login,
            Err(_) => LoginId(rand::random()),
        };
        let trace = Trace::of_login(character, login);
        let failure = issued.as_ref().err().map(Status::message);
        tracing::debug!(
            character = character.0,
            failure,
            trace_id = trace.id(),
            "asked for a ticket"
        );
        let spans = [
            Span::root(trace, "login", record.0.start..now())
                .about(character)
                .failing(failure),
            call_span(&*self.store, trace, "record", &record),
            call_span(&*self.store, trace, "session", &session),
        ];
        for span in spans {
            self.metrics.tracer.emit(span);
        }
        issued.map(|ticket| ticket.response)
    }

    /// Passes the ticket on once the store has the attributes that did not fit it.
    async fn store_attributes(
        &self,
        character: CharacterId,
        ticket: IssuedTicket,
    ) -> Result<IssuedTicket, Status> {
        if let Some(attributes) = &ticket.attributes {
            let life = IssuedTicket::ATTRIBUTES_LIFE;
            self.store
                .save_ticket_attributes(character, ticket.login, attributes, life)
                .await
                .map_err(unavailable)?;
        }
        Ok(ticket)
    }
}
