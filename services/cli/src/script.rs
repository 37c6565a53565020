//! The file of inputs that `throng simulate` plays.

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;
use throng_authority::Replay;
use throng_movement::{Effect, Input, Mode, Rules, Vec3, World};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_SECONDS: f64 = 86_400.0;
pub(crate) const REPLAY_VERSION: u64 = 1;

pub(crate) enum Play {
    Script(Script),
    /// From `throng explain --export`.
    Replay(Replay),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Script {
    pub(crate) start: Option<Vec3>,
    #[serde(default = "usual_fps")]
    pub(crate) fps: f64,
    #[serde(default)]
    pub(crate) profile: String,
    pub(crate) inputs: Vec<Entry>,
}

fn usual_fps() -> f64 {
    60.0
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) seconds: f64,
    #[serde(default, rename = "move")]
    direction: Vec3,
    #[serde(default)]
    pub(crate) jump: bool,
    #[serde(default)]
    crouch: bool,
    #[serde(default)]
    yaw_deg: f64,
    #[serde(default)]
    abilities: Vec<String>,
    launch: Option<Vec3>,
    impulse: Option<Vec3>,
    mode: Option<Mode>,
}

/// Keys and names may be written in any case.
fn lowered(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (key.to_lowercase(), lowered(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(lowered).collect(),
        Value::String(name) => name.to_lowercase().into(),
        other => other,
    }
}

impl Play {
    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        ensure!(
            std::fs::metadata(path)?.len() <= MAX_FILE_BYTES,
            "it is over the limit of {MAX_FILE_BYTES} bytes"
        );
        let text = std::fs::read_to_string(path)?;
        let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        if let Some(replay) = file.get("replay") {
            ensure!(
                file["version"] == REPLAY_VERSION,
                "its version is not {REPLAY_VERSION}, the one that this build reads"
            );
            return Ok(Self::Replay(serde_path_to_error::deserialize(replay)?));
        }
        let script: Script = serde_path_to_error::deserialize(lowered(file))?;
        ensure!(
            (1.0..=1000.0).contains(&script.fps),
            "fps is {}, but must be from 1 to 1000",
            script.fps
        );
        let seconds = || script.inputs.iter().map(|entry| entry.seconds);
        ensure!(
            seconds().all(|seconds| seconds >= 0.0),
            "seconds must not be negative"
        );
        ensure!(
            seconds().sum::<f64>() <= MAX_SECONDS,
            "it lasts longer than the limit of {MAX_SECONDS} s"
        );
        Ok(Self::Script(script))
    }
}

impl Entry {
    /// What is held on all of its frames.
    pub(crate) fn input(&self, rules: &Rules) -> anyhow::Result<Input> {
        let input = Input::towards(self.direction).looking(self.yaw_deg.to_radians(), 0.0);
        self.abilities
            .iter()
            .try_fold(input.with(Input::CROUCH, self.crouch), |input, name| {
                let flag = rules
                    .ability_flag(name)
                    .with_context(|| format!("the config file has no ability {name:?}"))?;
                Ok(input.with(flag, true))
            })
    }

    /// What acts on its first frame.
    pub(crate) fn effects(&self, world: &World) -> anyhow::Result<Vec<Effect>> {
        let launch = |velocity| Effect::Launch {
            velocity,
            replaces_horizontal: true,
            replaces_vertical: true,
        };
        let effects = [
            self.mode.map(Effect::SetMode),
            self.impulse.map(Effect::Impulse),
            self.launch.map(launch),
        ];
        let check = |effect: Effect| {
            effect
                .is_valid(world)
                .then_some(effect)
                .with_context(|| format!("{effect:?} is out of range"))
        };
        effects.into_iter().flatten().map(check).collect()
    }
}
