//! A real client that the console steers, over a link whose delay and loss it sets.

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use throng_client::{Client, Event, Input, MAX_DATAGRAM_BYTES, Options, Vec3};
use throng_director::Overseer;
use throng_director::console::Refusal;
use throng_loadtest::{LinkProfile, any_address_like, bot_ticket};
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{ApplyEffectRequest, Effect, IssueTicketRequest, Launch, Vector3, effect};
use throng_rpc::{Authorized, Tokens};
use throng_runtime::now_us;
use tonic::Status;

/// Just below the bots. It is a bot too, and takes another id if a real character has this one.
const CHARACTER: u64 = super::FIRST_BOT - 1;
const TURN: Duration = Duration::from_millis(4);
const FRAME_US: u64 = 16_000;
/// It logs out once the page has been silent for this long.
const IDLE_US: u64 = 3_000_000;
const SHOVE: Launch = Launch {
    velocity: Some(Vector3 {
        x: 9.0,
        y: 5.0,
        z: 0.0,
    }),
    keeps_horizontal: true,
    keeps_vertical: false,
};

#[derive(Default, Deserialize)]
struct Controls {
    /// Along x and z.
    direction: [f64; 2],
    jump: bool,
    crouch: bool,
    rtt_ms: u16,
    loss: f64,
}

#[derive(Default)]
struct Cockpit {
    controls: Controls,
    steered_at_us: u64,
    is_flying: bool,
    /// Once it has a ticket.
    character: Option<u64>,
    /// As `PilotState` in the console's `types.js`, or why the last flight failed.
    readings: Option<Result<Value, String>>,
}

#[derive(Clone)]
struct Pilot {
    overseer: Overseer,
    api: SocketAddr,
    api_tokens: Tokens,
    cockpit: Arc<Mutex<Cockpit>>,
}

pub(super) fn routes(overseer: Overseer, api: SocketAddr, api_tokens: Tokens) -> Router {
    let pilot = Pilot {
        overseer,
        api,
        api_tokens,
        cockpit: Arc::default(),
    };
    Router::new()
        .route("/pilot", post(steer))
        .route("/shove", post(shove))
        .with_state(pilot)
}

/// With no lead, so that the client cannot predict it.
async fn shove(State(pilot): State<Pilot>) -> Result<(), Refusal> {
    let character_id = pilot.cockpit().character.unwrap_or(CHARACTER);
    let effects = vec![Effect {
        character_id,
        kind: Some(effect::Kind::Launch(SHOVE)),
        ..Effect::default()
    }];
    let request = ApplyEffectRequest {
        effects,
        bots_only: true,
        ..Default::default()
    };
    Ok(pilot.api()?.apply_effect(request).await.map(drop)?)
}

async fn steer(
    State(pilot): State<Pilot>,
    Json(controls): Json<Controls>,
) -> Result<Json<Value>, Refusal> {
    if !(0.0..=1.0).contains(&controls.loss) {
        return Err(Status::invalid_argument("loss must be from 0 to 1").into());
    }
    let mut cockpit = pilot.cockpit();
    if let Some(Err(cause)) = cockpit.readings.take_if(|readings| readings.is_err()) {
        return Err(Status::unavailable(cause).into());
    }
    // A jump waits for the next frame.
    cockpit.controls = Controls {
        jump: controls.jump || cockpit.controls.jump,
        ..controls
    };
    cockpit.steered_at_us = now_us();
    if !std::mem::replace(&mut cockpit.is_flying, true) {
        let pilot = pilot.clone();
        tokio::spawn(async move {
            let readings = pilot.fly().await.err().map(|error| Err(error.to_string()));
            *pilot.cockpit() = Cockpit {
                readings,
                ..Cockpit::default()
            };
        });
    }
    Ok(Json(
        cockpit.readings.clone().and_then(Result::ok).unwrap_or_else(
            || json!({"status": "joining", "predicted": null, "authoritative": null, "smoothed": null}),
        ),
    ))
}

/// A datagram on the simulated link.
struct InFlight {
    due_us: u64,
    is_upward: bool,
    gateway: SocketAddr,
    datagram: Vec<u8>,
}

impl Pilot {
    fn cockpit(&self) -> MutexGuard<'_, Cockpit> {
        self.cockpit.lock().expect("no holder panics")
    }

    fn api(&self) -> Result<GameServiceClient<Authorized>, Status> {
        throng_rpc::connect_lazily(&self.api.to_string(), &self.api_tokens)
            .map(GameServiceClient::new)
    }

    async fn fly(&self) -> anyhow::Result<()> {
        let request = IssueTicketRequest {
            character_id: CHARACTER,
            ..Default::default()
        };
        let (character, ticket) = bot_ticket(self.api()?, request).await?;
        self.cockpit().character = Some(character);
        let world = self.overseer.definition.world.clone();
        let mut client = Client::new(world, &ticket, now_us(), &Options::default())?;
        let socket = UdpSocket::bind(any_address_like(client.gateways()[0]))?;
        socket.set_nonblocking(true)?;
        let (mut in_flight, mut frame_at_us, mut corrections, mut last_correction) =
            (Vec::<InFlight>::new(), 0, 0, Value::Null);
        loop {
            tokio::time::sleep(TURN).await;
            let (now_us, mut cockpit, mut buffer) =
                (now_us(), self.cockpit(), [0; MAX_DATAGRAM_BYTES]);
            if now_us > cockpit.steered_at_us + IDLE_US {
                client.disconnect(now_us, &mut |to, datagram| _ = socket.send_to(datagram, to));
                return Ok(());
            }
            let Controls {
                direction: [x, z],
                jump,
                crouch,
                rtt_ms,
                loss,
            } = cockpit.controls;
            let link = LinkProfile {
                round_trip_us: u64::from(rtt_ms) * 1000,
                jitter_us: 0,
                loss,
            };
            let due: Vec<_> = in_flight
                .extract_if(.., |next| next.due_us <= now_us)
                .collect();
            let mut enter = |is_upward, gateway, datagram: &[u8]| {
                let due_us = link
                    .delay_us(&mut rand::rng())
                    .map(|delay_us| now_us + delay_us);
                in_flight.extend(due_us.map(|due_us| InFlight {
                    due_us,
                    is_upward,
                    gateway,
                    datagram: datagram.to_vec(),
                }));
            };
            while let Ok((length, from)) = socket.recv_from(&mut buffer) {
                enter(false, from, &buffer[..length]);
            }
            let transmit = &mut |to, datagram: &[u8]| enter(true, to, datagram);
            for InFlight {
                is_upward,
                gateway,
                mut datagram,
                ..
            } in due
            {
                if is_upward {
                    _ = socket.send_to(&datagram, gateway);
                } else {
                    _ = client.receive(now_us, gateway, &mut datagram, transmit);
                }
            }
            if now_us >= frame_at_us {
                (frame_at_us, cockpit.controls.jump) = (now_us + FRAME_US, false);
                client.update(
                    now_us,
                    Input::towards(Vec3::new(x, 0.0, z))
                        .with(Input::JUMP, jump)
                        .with(Input::CROUCH, crouch),
                    transmit,
                );
            }
            while let Some(event) = client.poll_event() {
                match event {
                    Event::Disconnected(cause) => return Err(cause.into()),
                    Event::Corrected { reason, from, to } => {
                        corrections += 1;
                        last_correction =
                            json!({"reason": reason.label(), "distance_m": from.distance(to)});
                    }
                    _ => {}
                }
            }
            cockpit.readings = client.owner().map(|owner| {
                Ok(json!({
                    "id": character.to_string(), "status": if client.is_resuming() { "resuming" } else { "playing" },
                    "predicted": owner.feet, "authoritative": client.confirmed_feet(), "smoothed": client.drawn_feet(),
                    "mode": owner.mode.label(), "corrections": corrections, "last_correction": last_correction,
                }))
            });
        }
    }
}
