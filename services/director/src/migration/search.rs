//! This search finds the level and the settings behind a stored hash, by undoing likely edits of
//! the present settings.
//!
//! A match is proof. It relies on a baked level's bytes being those of format 1, which the
//! fixture's tests check.

use super::format1;
use crate::level::Level;
use ring::digest::{Context, SHA256};
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use throng_movement::{Names, Rules};

/// A baked level is this header, the settings, the rest of the level, and a checksum of all those.
const HEADER_BYTES: usize = 9;
const CHECKSUM_BYTES: usize = 32;
/// These three limits keep a fruitless search to some seconds.
const MAX_COMBINATIONS: usize = 1024;
const MAX_CANDIDATES: usize = 16_384;
const MAX_HASHED_BYTES: usize = 4 << 30;

/// What a hash was made from.
pub(super) struct Origin {
    pub(super) level: String,
    /// Another level has the same bytes.
    pub(super) has_twin: bool,
    pub(super) names: Names,
}

/// Undoes one edit. Settings are named by JSON pointers.
#[derive(Clone)]
enum Undo {
    Remove {
        table: &'static str,
        name: String,
    },
    /// A value of `[movement]` is also in each profile that inherits it.
    Set {
        pointers: Vec<String>,
        value: Value,
    },
}

/// Finds the origin of each `wanted` hash, and leaves out those that it cannot explain.
pub(super) fn origins(levels: &[Level], mut wanted: BTreeSet<u64>) -> BTreeMap<u64, Origin> {
    let present = levels[0].world.rules();
    let present_bytes = postcard::to_stdvec(present)
        .expect("a vector grows as needed")
        .len();
    let tree = serde_json::to_value(present).expect("settings are plain data");
    let undos = single_undos(&tree);
    let level_bytes: usize = levels.iter().map(|level| level.baked.len()).sum();
    let candidates = combinations(&undos)
        .into_iter()
        .chain(other_values(&tree, &undos));
    let mut origins = BTreeMap::new();
    for candidate in candidates.take((MAX_HASHED_BYTES / level_bytes).clamp(1, MAX_CANDIDATES)) {
        if wanted.is_empty() {
            break;
        }
        let Some(rules) = undone(&tree, &candidate) else {
            continue;
        };
        let rules_bytes = postcard::to_stdvec(&rules).expect("a vector grows as needed");
        for level in levels {
            let mut checksum = Context::new(&SHA256);
            checksum.update(&level.baked[..HEADER_BYTES]);
            checksum.update(&rules_bytes);
            let rest = HEADER_BYTES + present_bytes..level.baked.len() - CHECKSUM_BYTES;
            checksum.update(level.baked.get(rest).unwrap_or_default());
            let hash = format1::level_hash(checksum.finish().as_ref());
            if wanted.remove(&hash) {
                let names = Names {
                    custom_modes: level.world.names().custom_modes.clone(),
                    ..Names::new(&rules, &[])
                };
                let has_twin = levels
                    .iter()
                    .filter(|other| other.world.hash() == level.world.hash())
                    .count()
                    > 1;
                origins.insert(
                    hash,
                    Origin {
                        level: level.name.clone(),
                        has_twin,
                        names,
                    },
                );
            }
        }
    }
    origins
}

/// The settings after the `undos`. None if a setting cannot have that value.
fn undone(tree: &Value, undos: &[Undo]) -> Option<Rules> {
    let mut tree = tree.clone();
    for undo in undos {
        match undo {
            Undo::Remove { table, name } => {
                tree[table].as_object_mut()?.remove(name);
            }
            Undo::Set { pointers, value } => {
                for pointer in pointers {
                    if let Some(setting) = tree.pointer_mut(pointer) {
                        setting.clone_from(value);
                    }
                }
            }
        }
    }
    Rules::deserialize(tree).ok()
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// Each profile, ability or clip may be new, and each setting may have been left out before.
fn single_undos(tree: &Value) -> Vec<Undo> {
    let defaults = serde_json::to_value(Rules::default()).expect("settings are plain data");
    let mut undos = Vec::new();
    for table in ["profiles", "abilities", "clips"] {
        undos.extend(entries(&tree[table]).map(|(name, _)| Undo::Remove {
            table,
            name: name.clone(),
        }));
    }
    for table in ["movement", "network"] {
        for (key, value) in
            entries(&tree[table]).filter(|&(key, value)| defaults[table][key] != *value)
        {
            let heirs = entries(&tree["profiles"]).filter(|(_, profile)| profile[key] == *value);
            let mut pointers =
                Vec::from_iter(heirs.map(|(name, _)| format!("/profiles/{name}/{key}")));
            pointers.insert(0, format!("/{table}/{key}"));
            undos.push(Undo::Set {
                pointers,
                value: defaults[table][key].clone(),
            });
        }
    }
    for (name, profile) in entries(&tree["profiles"]) {
        for (key, _) in entries(profile).filter(|&(key, value)| tree["movement"][key] != *value) {
            let pointers = vec![format!("/profiles/{name}/{key}")];
            undos.push(Undo::Set {
                pointers,
                value: tree["movement"][key].clone(),
            });
        }
    }
    undos
}

/// None of the `undos`, then each alone, then each pair, and so on.
fn combinations(undos: &[Undo]) -> Vec<Vec<Undo>> {
    let mut chosen: Vec<Vec<usize>> = vec![Vec::new()];
    let mut next = 0;
    while next < chosen.len() && chosen.len() < MAX_COMBINATIONS {
        let first = chosen[next].last().map_or(0, |last| last + 1);
        for index in first..undos.len() {
            chosen.push([&chosen[next][..], &[index]].concat());
        }
        next += 1;
    }
    chosen
        .iter()
        .map(|indexes| indexes.iter().map(|&index| undos[index].clone()).collect())
        .collect()
}

/// Each setting may have had another value, alone or before one profile was added.
fn other_values<'a>(tree: &'a Value, undos: &'a [Undo]) -> impl Iterator<Item = Vec<Undo>> + 'a {
    let settings = undos.iter().filter_map(|undo| match undo {
        Undo::Set { pointers, .. } => Some((pointers, tree.pointer(&pointers[0])?.as_f64()?)),
        Undo::Remove { .. } => None,
    });
    let removals = undos.iter().filter(|undo| {
        matches!(
            undo,
            Undo::Remove {
                table: "profiles",
                ..
            }
        )
    });
    std::iter::once(None)
        .chain(removals.map(Some))
        .flat_map(move |removal| {
            settings.clone().flat_map(move |(pointers, present)| {
                round_numbers_near(present).map(move |value| {
                    let set = Undo::Set {
                        pointers: pointers.clone(),
                        value,
                    };
                    removal.cloned().into_iter().chain([set]).collect()
                })
            })
        })
}

/// The numbers of two significant digits, as people write them, from a quarter of `value` to four
/// times it.
fn round_numbers_near(value: f64) -> impl Iterator<Item = Value> {
    let all =
        (-4..8).flat_map(|exponent| (10..100).map(move |digits| format!("{digits}e{exponent}")));
    let near = all
        .filter_map(|text| text.parse::<f64>().ok())
        .filter(move |near| (value / 4.0..=value * 4.0).contains(near));
    // A whole number suits a setting of either type.
    near.map(|near| {
        if near.fract() == 0.0 {
            Value::from(near as u64)
        } else {
            Value::from(near)
        }
    })
}
