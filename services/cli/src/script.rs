//! Parses the file of inputs that `throng simulate` plays.

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;
use throng_authority::Replay;
use throng_movement::{Effect, Input, Mode, Rules, Vec3, World};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_SECONDS: f64 = 86_400.0;
pub(crate) const REPLAY_VERSION: u64 = 1;

pub(crate) enum ScriptFile {
    Script(Script),
    /// From `throng explain --export`.
    Replay(Replay),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Script {
    pub(crate) start: Option<Vec3>,
    #[serde(default = "default_fps")]
    pub(crate) fps: f64,
    #[serde(default)]
    pub(crate) profile: String,
    pub(crate) inputs: Vec<Entry>,
}

fn default_fps() -> f64 {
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
fn lowercased(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (key.to_lowercase(), lowercased(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(lowercased).collect(),
        Value::String(name) => name.to_lowercase().into(),
        other => other,
    }
}

impl ScriptFile {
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
        let script: Script = serde_path_to_error::deserialize(lowercased(file))?;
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
    /// The input that is held on every frame of this entry.
    pub(crate) fn input(&self, rules: &Rules) -> anyhow::Result<Input> {
        let mut input = Input::towards(self.direction)
            .looking(self.yaw_deg.to_radians(), 0.0)
            .with(Input::CROUCH, self.crouch);
        for name in &self.abilities {
            let flag = rules
                .ability_flag(name)
                .with_context(|| format!("the config file has no ability {name:?}"))?;
            input = input.with(flag, true);
        }
        Ok(input)
    }

    /// The effects that act on the first frame of this entry.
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
        let effects: Vec<_> = effects.into_iter().flatten().collect();
        for effect in &effects {
            ensure!(effect.is_valid(world), "{effect:?} is out of range");
        }
        Ok(effects)
    }
}
