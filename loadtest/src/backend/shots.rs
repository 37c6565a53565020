//! The backend resolves the shots that bots fire.

use super::Api;
use crate::bot::context::BotContext;
use std::sync::Arc;
use throng_movement::Vec3;
use throng_rpc::v1::*;
use tonic::Status;

const KNOCK_BACK_M_S: f64 = 4.0;

/// Answers the shots of this generator's bots, for as long as it is polled.
pub(super) async fn answer_shots(api: Api, context: Arc<BotContext>) -> Result<(), Status> {
    let mut request = WatchRequest {
        kinds: vec![EventKind::Action.into()],
        ..WatchRequest::default()
    };
    loop {
        if let Ok(response) = api.clone().watch(request.clone()).await {
            let mut responses = response.into_inner();
            while let Ok(Some(WatchResponse { events, cursor, .. })) = responses.message().await {
                request.cursor = cursor;
                let is_own = |id: u64| context.ids.first_choice(id).is_some();
                for shot in events
                    .into_iter()
                    .filter(|event| is_own(event.character_id))
                {
                    tokio::spawn(answer_shot(
                        api.clone(),
                        shot.character_id,
                        shot.action.unwrap_or_default(),
                    ));
                }
            }
        }
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
}

async fn answer_shot(mut api: Api, shooter: u64, shot: Action) -> Result<(), Status> {
    let result = resolve_shot(&mut api, shooter, &shot)
        .await
        .unwrap_or("failed");
    let message = Message {
        payload: result.into(),
        character_ids: vec![shooter],
        ..Message::default()
    };
    let request = SendRequest {
        messages: vec![message],
        skip_missing: true,
        bots_only: true,
        ..Default::default()
    };
    api.send(request).await?;
    Ok(())
}

/// Casts the shot in the world as the shooter saw it, and knocks back whoever is hit. Returns one
/// of `SHOT_RESULTS`.
async fn resolve_shot(api: &mut Api, shooter: u64, shot: &Action) -> Result<&'static str, Status> {
    let [eye, aim]: [Vec3; 2] =
        serde_json::from_slice(&shot.payload).or(Err(Status::invalid_argument("no aim")))?;
    let direction = (aim - eye).normalize_or(Vec3::X);
    let sweep = Sweep {
        from: Some(eye.to_array().into()),
        to: Some((aim + direction).to_array().into()),
        ..Sweep::default()
    };
    let rewind = Some(Rewind {
        character_id: shooter,
        view_time_us: shot.view_time_us,
    });
    let first = api
        .cast(CastRequest {
            sweeps: vec![sweep],
            rewind,
            ..CastRequest::default()
        })
        .await?
        .into_inner()
        .hits
        .pop()
        .unwrap_or_default();
    match first.kind() {
        hit::Kind::Character if !first.is_body => {}
        hit::Kind::Nothing => return Ok("missed"),
        _ => return Ok("blocked"),
    }
    let launch = Launch {
        velocity: Some((direction.with_y(1.0) * KNOCK_BACK_M_S).to_array().into()),
        ..Launch::default()
    };
    let effect = Effect {
        character_id: first.character_id,
        lead_s: 0.3,
        kind: Some(effect::Kind::Launch(launch)),
        ..Effect::default()
    };
    api.apply_effect(ApplyEffectRequest {
        effects: vec![effect],
        skip_missing: true,
        bots_only: true,
        ..Default::default()
    })
    .await?;
    let attributes = [("hit_by".into(), shooter.to_string())].into();
    let changes = vec![Change {
        character_id: first.character_id,
        attributes,
        ..Change::default()
    }];
    api.update(UpdateRequest {
        changes,
        skip_missing: true,
        bots_only: true,
        ..Default::default()
    })
    .await?;
    Ok("hit")
}
