//! Runs the real client that the console steers, over a link whose delay and loss the page sets.

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use throng_client::{Client, Event, Input, MAX_DATAGRAM_BYTES, Options, Vec3};
use throng_director::ClusterView;
use throng_director::console::HttpError;
use throng_loadtest::{LinkProfile, any_address_like, bot_ticket};
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{ApplyEffectRequest, Effect, IssueTicketRequest, Launch, Vector3, effect};
use throng_rpc::{Authorized, Tokens};
use throng_runtime::now;
use tonic::Status;

const POLL_INTERVAL: Duration = Duration::from_millis(4);
const FRAME_US: u64 = 16_000;
/// The client logs out once the page has been silent for this long.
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

/// What the HTTP handlers share with the client's task.
#[derive(Default)]
struct Shared {
    controls: Controls,
    steered_at_us: u64,
    is_running: bool,
    /// The id on the ticket, once the client has one.
    character: Option<u64>,
    /// What the page shows (`PilotState` in the console's `types.js`), or why the last session
    /// failed.
    readings: Option<Result<Value, String>>,
}

#[derive(Clone)]
struct ConsoleClient {
    preferred_character: u64,
    cluster_view: ClusterView,
    api: SocketAddr,
    api_tokens: Tokens,
    shared: Arc<Mutex<Shared>>,
}

pub(super) fn routes(
    preferred_character: u64,
    cluster_view: ClusterView,
    api: SocketAddr,
    api_tokens: Tokens,
) -> Router {
    let console = ConsoleClient {
        preferred_character,
        cluster_view,
        api,
        api_tokens,
        shared: Arc::default(),
    };
    Router::new()
        .route("/pilot", post(steer))
        .route("/shove", post(shove))
        .with_state(console)
}

/// Launches the character with no lead time, so that the client cannot predict it.
async fn shove(State(console): State<ConsoleClient>) -> Result<(), HttpError> {
    let character_id = console
        .shared()
        .character
        .unwrap_or(console.preferred_character);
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
    console.api()?.apply_effect(request).await?;
    Ok(())
}

async fn steer(
    State(console): State<ConsoleClient>,
    Json(controls): Json<Controls>,
) -> Result<Json<Value>, HttpError> {
    if !(0.0..=1.0).contains(&controls.loss) {
        return Err(Status::invalid_argument("loss must be from 0 to 1").into());
    }
    let mut shared = console.shared();
    if let Some(Err(cause)) = shared.readings.take_if(|readings| readings.is_err()) {
        return Err(Status::unavailable(cause).into());
    }
    // A jump waits for the next frame.
    shared.controls = Controls {
        jump: controls.jump || shared.controls.jump,
        ..controls
    };
    shared.steered_at_us = now().as_micros();
    if !shared.is_running {
        shared.is_running = true;
        let console = console.clone();
        tokio::spawn(async move {
            let readings = console
                .play()
                .await
                .err()
                .map(|error| Err(error.to_string()));
            *console.shared() = Shared {
                readings,
                ..Shared::default()
            };
        });
    }
    let Some(Ok(readings)) = &shared.readings else {
        return Ok(Json(json!({
            "status": "joining",
            "predicted": null,
            "authoritative": null,
            "smoothed": null,
        })));
    };
    Ok(Json(readings.clone()))
}

/// A datagram on the simulated link.
struct InFlight {
    due_us: u64,
    is_upward: bool,
    gateway: SocketAddr,
    datagram: Vec<u8>,
}

impl ConsoleClient {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("no holder panics")
    }

    fn api(&self) -> Result<GameServiceClient<Authorized>, Status> {
        throng_rpc::connect_lazily(&self.api.to_string(), &self.api_tokens)
            .map(GameServiceClient::new)
    }

    /// Logs in and plays, until the page falls silent or the client is disconnected.
    async fn play(&self) -> anyhow::Result<()> {
        let request = IssueTicketRequest {
            character_id: self.preferred_character,
            ..Default::default()
        };
        let (character, ticket) = bot_ticket(self.api()?, request).await?;
        self.shared().character = Some(character);
        let world = self.cluster_view.world(throng_domain::WorldId::MAIN)?;
        let mut client = Client::new(world, &ticket, now().as_micros(), &Options::default())?;
        let socket = UdpSocket::bind(any_address_like(client.gateways()[0]))?;
        socket.set_nonblocking(true)?;
        let mut in_flight = Vec::<InFlight>::new();
        let mut frame_at_us = 0;
        let mut corrections = 0;
        let mut last_correction = Value::Null;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let now_us = now().as_micros();
            let mut shared = self.shared();
            let mut buffer = [0; MAX_DATAGRAM_BYTES];
            if now_us > shared.steered_at_us + IDLE_US {
                client.disconnect(now_us, &mut |to, datagram| {
                    _ = socket.send_to(datagram, to);
                });
                return Ok(());
            }
            let Controls {
                direction: [x, z],
                jump,
                crouch,
                rtt_ms,
                loss,
            } = shared.controls;
            let link = LinkProfile {
                round_trip_us: u64::from(rtt_ms) * 1000,
                jitter_us: 0,
                loss,
            };
            let due: Vec<_> = in_flight
                .extract_if(.., |next| next.due_us <= now_us)
                .collect();
            let mut enqueue = |is_upward, gateway, datagram: &[u8]| {
                if let Some(delay_us) = link.delay_us(&mut rand::rng()) {
                    in_flight.push(InFlight {
                        due_us: now_us + delay_us,
                        is_upward,
                        gateway,
                        datagram: datagram.to_vec(),
                    });
                }
            };
            while let Ok((length, from)) = socket.recv_from(&mut buffer) {
                enqueue(false, from, &buffer[..length]);
            }
            let transmit = &mut |to, datagram: &[u8]| enqueue(true, to, datagram);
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
                frame_at_us = now_us + FRAME_US;
                shared.controls.jump = false;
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
            shared.readings = client.owner().map(|owner| {
                Ok(json!({
                    "id": character.to_string(),
                    "status": if client.is_resuming() { "resuming" } else { "playing" },
                    "predicted": owner.feet,
                    "authoritative": client.confirmed_feet(),
                    "smoothed": client.drawn_feet(),
                    "mode": owner.mode.label(),
                    "corrections": corrections,
                    "last_correction": last_correction,
                }))
            });
        }
    }
}
