//! The Wavefront OBJ importer strips a file down to its shape, and triangulates its faces.

use crate::collector::Collector;
use crate::files::text;
use crate::limits::Limits;
use crate::model::{Exclusions, Model};
use crate::triangles::{Triangle, area_vector};
use anyhow::{Context, Result, anyhow, bail, ensure};
use earcut::Earcut;
use std::iter::repeat;
use throng_collision::Vec3;
use tobj::LoadError;

/// Triangulating a concave face can take time in the square of its corners.
const MAX_CORNERS: usize = 16_384;
/// These statements are refused, since skipping one would leave a hole in the level. Curves, like
/// lines, have no area and can be skipped.
const FREE_FORM_SURFACES: [&str; 4] = ["surf", "bsp", "bzp", "cdp"];

pub(crate) fn read(
    model: &Model,
    bytes: Vec<u8>,
    limits: &Limits,
    collector: &mut Collector,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let statements = shape_statements(&text(&bytes), &model.exclusions, limits, warnings)?;
    drop(bytes);
    let mut unread = statements.as_bytes();
    let loaded = tobj::load_obj_buf(&mut unread, &Default::default(), |_| {
        Err(LoadError::OpenFileFailed)
    });
    let (objects, _) = loaded.map_err(|error| {
        let line = statements[..statements.len() - unread.len()]
            .lines()
            .count();
        match error {
            LoadError::PositionParseError => {
                anyhow!("line {line}: a vertex needs three numbers, such as -1.5")
            }
            LoadError::FaceParseError => {
                anyhow!("line {line}: a face's corners must be vertex numbers")
            }
            LoadError::FaceVertexOutOfBounds => {
                anyhow!("by line {line}, a face has a vertex index out of range")
            }
            other => anyhow!("line {line}: {other}"),
        }
    })?;
    drop(statements);

    for tobj::Model { name, mesh } in objects {
        let positions = mesh.positions.as_chunks::<3>().0;
        let mut indices = mesh.indices.as_slice();
        // tobj lists no arities for an object that is all triangles.
        let arities = mesh
            .face_arities
            .iter()
            .map(|&corners| corners as usize)
            .chain(repeat(3));
        let faces = arities.map_while(|corners| indices.split_off(..corners));
        let corner = |&index: &u32| Vec3::from(positions[index as usize]);
        let triangles = faces.flat_map(|face| match face {
            [a, b, c] => Some([a, b, c].map(corner)).into_iter().chain(Vec::new()),
            _ => None
                .into_iter()
                .chain(triangulate(&face.iter().map(corner).collect::<Vec<_>>())),
        });
        let label = format!("object {name:?}");
        collector.start_part(label.clone());
        collector
            .add_triangles(model.transform, triangles.map(Ok))
            .context(label)?;
    }
    Ok(())
}

/// The statements that decide the shape, each on the line where it ends. tobj would refuse a file
/// over its materials or texture coordinates, and supports neither continued lines nor comments
/// after a statement.
fn shape_statements(
    text: &str,
    exclusions: &Exclusions,
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let mut kept = String::new();
    let mut continued = String::new();
    let mut is_object_excluded = false;
    let mut is_group_excluded = false;
    let mut first_skipped_line = None;
    let mut skipped_faces = 0;
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.trim_end().split('\r'))) {
        let joined = if continued.is_empty() {
            None
        } else {
            Some(std::mem::take(&mut continued) + line.trim())
        };
        let statement = joined.as_deref().unwrap_or(line.trim());
        let (keyword, rest) = statement
            .split_once(char::is_whitespace)
            .unwrap_or((statement, ""));
        let words = rest.split_ascii_whitespace().map_while(up_to_comment());
        let is_excluded = is_object_excluded || is_group_excluded;
        match keyword {
            "v" | "V" | "f" | "F" | "fo" | "FO" if rest.ends_with('\\') && !rest.contains('#') => {
                continued = format!("{} ", &statement[..statement.len() - 1]);
            }
            "v" | "V" => {
                kept.push('v');
                for coordinate in words.take(3) {
                    kept.extend([" ", coordinate]);
                }
            }
            // `fo` is an older name for a face.
            "f" | "F" | "fo" | "FO" if !is_excluded => {
                let start = kept.len();
                kept.push('f');
                let mut corners = 0;
                for corner in words {
                    let vertex = before(corner, b'/');
                    // tobj would leave such a corner out, and the face would have another shape.
                    ensure!(
                        vertex.bytes().any(|byte| byte.is_ascii_digit()),
                        "line {number}: a face's corners must be vertex numbers"
                    );
                    kept.extend([" ", vertex]);
                    corners += 1;
                }
                if corners >= 3 {
                    claim_face(corners, limits).with_context(|| format!("line {number}"))?;
                } else {
                    // Corners separated by commas look like one word. Refuse such a face instead of
                    // skipping it.
                    let are_numbers = kept[start + 1..]
                        .split_ascii_whitespace()
                        .all(|word| word.parse::<i64>().is_ok());
                    ensure!(
                        are_numbers,
                        "line {number}: a face's corners must be vertex numbers"
                    );
                    kept.truncate(start);
                    first_skipped_line.get_or_insert(number);
                    skipped_faces += 1;
                }
            }
            "o" | "O" => {
                is_object_excluded = exclusions.excludes(rest.trim());
                is_group_excluded = false;
                kept.extend(["o ", rest]);
            }
            "g" | "G" => {
                // The format makes each word a name, but exporters also write one name with spaces
                // in it.
                is_group_excluded = exclusions.excludes(rest.trim());
                for name in words {
                    is_group_excluded |= exclusions.excludes(name);
                }
                kept.extend(["g ", rest]);
            }
            _ if !is_excluded
                && FREE_FORM_SURFACES
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(keyword)) =>
            {
                bail!(
                    "line {number}: `{keyword}` is a free-form surface, which is not supported; export it as polygons"
                )
            }
            "call" | "CALL" if !is_excluded => {
                bail!(
                    "line {number}: `{keyword}` is not supported; place the other file with a world file"
                )
            }
            _ => {}
        }
        kept.push('\n');
    }
    ensure!(
        continued.is_empty(),
        "it is truncated: its last line is continued"
    );
    if let Some(line) = first_skipped_line {
        warnings.push(format!(
            "faces with fewer than 3 corners are skipped: {skipped_faces}, the first on line {line}"
        ));
    }
    Ok(kept)
}

/// The part of `word` before the byte `end`. Words are too short for `str::find` to pay off.
fn before(word: &str, end: u8) -> &str {
    &word[..word
        .bytes()
        .position(|byte| byte == end)
        .unwrap_or(word.len())]
}

/// A closure for `map_while` that passes words on until a `#` comment begins.
fn up_to_comment() -> impl FnMut(&str) -> Option<&str> {
    let mut has_begun = false;
    move |word| {
        let kept = before(word, b'#');
        let is_in_comment = has_begun;
        has_begun = kept.len() < word.len();
        (!is_in_comment && !kept.is_empty()).then_some(kept)
    }
}

fn claim_face(corners: usize, limits: &Limits) -> Result<()> {
    ensure!(
        corners <= MAX_CORNERS,
        "a face has {corners} corners, and the limit is {MAX_CORNERS}"
    );
    limits.triangles.claim(corners as u64 - 2)
}

/// Cuts a face of n corners into n - 2 triangles, keeping its outline and its winding.
fn triangulate(face: &[Vec3]) -> Vec<Triangle> {
    let fan: Vec<_> = face[1..]
        .windows(2)
        .map(|edge| [face[0], edge[0], edge[1]])
        .collect();
    let normal: Vec3 = fan.iter().map(|&triangle| area_vector(triangle)).sum();
    // A fan keeps the outline unless part of it folds back.
    let folds = fan
        .iter()
        .any(|&triangle| area_vector(triangle).dot(normal) < 0.0);
    let Some(normal) = normal.try_normalize().filter(|_| folds) else {
        return fan;
    };

    let (u, v) = normal.any_orthonormal_pair();
    let flat = face
        .iter()
        .map(|&corner| [u, v].map(|axis| axis.dot(corner - face[0])));
    let mut indices = Vec::<u32>::new();
    Earcut::new().earcut(flat, &[], &mut indices);
    let wound = |[a, b, c]: Triangle| {
        if area_vector([a, b, c]).dot(normal) < 0.0 {
            [a, c, b]
        } else {
            [a, b, c]
        }
    };
    let cut = indices
        .as_chunks::<3>()
        .0
        .iter()
        .map(|corners| wound(corners.map(|index| face[index as usize])));
    // earcut skips corners that lie on a straight edge, but they count as read.
    cut.chain(repeat([face[0]; 3])).take(fan.len()).collect()
}
