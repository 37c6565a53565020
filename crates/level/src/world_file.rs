//! A world file is TOML that places models, and adds spawn points, water, ladders, platforms,
//! decks and hints for paths.

use crate::collector::Collector;
use crate::files::{Files, extension, named_by, text};
use crate::formats;
use crate::heightmap::{self, tiles};
use crate::model::{Exclusions, Model};
use crate::navigation::{self, AreaEntry, LinkEntry, NavigationTable};
use crate::toml_file::{describe_syntax_error, describe_wrong_version, line_at};
use anyhow::{Context, Result, anyhow, bail, ensure};
use glam::{DAffine3, DMat3};
use serde::Deserialize;
use std::path::Path;
use throng_collision::{Bounds, Mesh, Vec3};
use throng_movement::{Deck, Ladder, Navigation, Platform};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const FORMAT_VERSION: i64 = 1;
const MAX_FILE_BYTES: usize = 4 << 20;
/// Limited because each pattern is tried on every name in its model.
const MAX_EXCLUSIONS: usize = 1024;
const DEFAULT_CLIMB_M_S: f64 = 3.0;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WorldFile {
    #[serde(rename = "version")]
    _version: i64,
    spawn_points: Vec<Vec3>,
    kill_height_m: Option<f64>,
    models: Vec<Placement>,
    water: Vec<Water>,
    ladders: Vec<LadderEntry>,
    platforms: Vec<PlatformEntry>,
    decks: Vec<DeckEntry>,
    navigation: NavigationTable,
    links: Vec<LinkEntry>,
    areas: Vec<AreaEntry>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { file = \"ship.glb\" }"
)]
struct Placement {
    file: String,
    #[serde(default)]
    position: Vec3,
    #[serde(default)]
    rotation_deg: Vec3,
    scale: Option<Scale>,
    up: Option<Up>,
    #[serde(default)]
    exclude: Vec<String>,
    heightmap: Option<heightmap::Settings>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "`scale` must be a number, or a list of three")]
enum Scale {
    Even(f64),
    PerAxis([f64; 3]),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Up {
    #[serde(rename = "y", alias = "Y")]
    Y,
    #[serde(rename = "z", alias = "Z")]
    Z,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Water {
    min: Vec3,
    max: Vec3,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LadderEntry {
    min: Vec3,
    max: Vec3,
    yaw_deg: f64,
    speed_m_s: Option<f64>,
}

impl From<LadderEntry> for Ladder {
    fn from(entry: LadderEntry) -> Self {
        Self {
            bounds: Bounds {
                min: entry.min,
                max: entry.max,
            },
            yaw_rad: entry.yaw_deg.rem_euclid(360.0).to_radians(),
            speed_m_s: entry.speed_m_s.unwrap_or(DEFAULT_CLIMB_M_S),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PlatformEntry {
    size_m: Option<Vec3>,
    model: Option<Placement>,
    waypoints: Vec<Vec3>,
    speed_m_s: f64,
    pause_s: f64,
    #[serde(rename = "loop")]
    is_loop: bool,
    turn_deg_s: f64,
    phase_s: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeckEntry {
    name: String,
    model: Placement,
}

/// What a level has besides its fixed geometry.
#[derive(Default)]
pub(crate) struct Features {
    pub(crate) spawn_points: Vec<Vec3>,
    pub(crate) kill_height_m: Option<f64>,
    pub(crate) water: Vec<Bounds>,
    pub(crate) ladders: Vec<Ladder>,
    pub(crate) platforms: Vec<Platform>,
    pub(crate) decks: Vec<Deck>,
    pub(crate) navigation: Navigation,
}

struct Reader<'a> {
    path: &'a Path,
    files: &'a Files,
    warnings: &'a mut Vec<String>,
}

/// Reads a world file, and adds its models to `collector`.
pub(crate) fn read(
    path: &Path,
    bytes: &[u8],
    files: &Files,
    collector: &mut Collector,
    warnings: &mut Vec<String>,
) -> Result<Features> {
    ensure!(
        bytes.len() <= MAX_FILE_BYTES,
        "it is over the limit of {MAX_FILE_BYTES} bytes for a world file"
    );
    let WorldFile {
        spawn_points,
        kill_height_m,
        mut models,
        water,
        ladders,
        platforms,
        decks,
        navigation,
        links,
        areas,
        ..
    } = parse(&text(bytes))?;
    let navigation = navigation::navigation(navigation, links, areas)?;
    ensure!(
        !models.is_empty(),
        "it has no [[models]], and so no triangles"
    );
    share_one_scale(path, &mut models)?;
    let mut reader = Reader {
        path,
        files,
        warnings,
    };
    for model in &models {
        reader.place(model, collector)?;
    }
    let platform = |(number, entry)| {
        reader
            .platform(entry)
            .with_context(|| format!("platform {number}"))
    };
    let platforms = (1..).zip(platforms).map(platform).collect::<Result<_>>()?;
    let deck = |DeckEntry { name, model }| {
        let mesh = reader.platform_mesh(&model);
        let mesh = mesh.with_context(|| format!("deck {name:?}"))?;
        Ok(Deck { name, mesh })
    };
    let decks = decks.into_iter().map(deck).collect::<Result<_>>()?;
    let water = water
        .into_iter()
        .map(|Water { min, max }| Bounds { min, max })
        .collect();
    Ok(Features {
        spawn_points,
        kill_height_m,
        water,
        ladders: ladders.into_iter().map(Ladder::from).collect(),
        navigation,
        platforms,
        decks,
    })
}

/// Gives the heightmaps a shared scale. They are measured one at a time, so that their samples are
/// never all in memory twice.
fn share_one_scale(world_path: &Path, models: &mut [Placement]) -> Result<()> {
    let is_heightmap = |model: &&mut Placement| {
        heightmap::EXTENSIONS.contains(&&*extension(Path::new(&model.file)))
    };
    let heightmaps: Vec<_> = models.iter_mut().filter(is_heightmap).collect();
    let is_scaled = |model: &&mut Placement| {
        model
            .heightmap
            .as_ref()
            .is_some_and(heightmap::Settings::has_height)
    };
    if heightmaps.len() < 2 || heightmaps.iter().all(is_scaled) {
        return Ok(());
    }
    // Placing the heightmaps reads them again, so this pass has limits of its own.
    let files = Files::default();
    let mut tiles = Vec::new();
    let mut settings_of_tiles = Vec::new();
    for model in heightmaps {
        let path = named_by(world_path, &model.file);
        let transform = model.transform();
        let settings = model.heightmap.get_or_insert_default();
        if let Some(scale) =
            measure(&path, settings, &files).with_context(|| path.display().to_string())?
        {
            tiles.push(tiles::Tile::new(scale, transform));
            settings_of_tiles.push(settings);
        }
    }
    for (settings, height_m) in settings_of_tiles
        .into_iter()
        .zip(tiles::shared_heights_m(&tiles))
    {
        settings.shared_height_m = height_m;
    }
    Ok(())
}

/// None for a baked level, which may have any name.
fn measure(
    path: &Path,
    settings: &heightmap::Settings,
    files: &Files,
) -> Result<Option<heightmap::Scale>> {
    let bytes = files.read(path)?;
    if formats::baked(&bytes, &files.limits)?.is_some() {
        return Ok(None);
    }
    heightmap::measure(&bytes, &extension(path), settings, &files.limits).map(Some)
}

fn parse(text: &str) -> Result<WorldFile> {
    let mut table =
        DeTable::parse(text).map_err(|error| anyhow!(describe_syntax_error(text, &error)))?;
    normalize_table(table.get_mut(), text)?;
    // The version is checked first, as another version may have other keys.
    let Some(version) = table.get_ref().get("version") else {
        bail!("a world file must start with `version = {FORMAT_VERSION}`");
    };
    ensure!(
        version
            .get_ref()
            .as_integer()
            .is_some_and(|number| number.as_str().parse() == Ok(FORMAT_VERSION)),
        "line {}: {}",
        line_at(text, version.span().start),
        describe_wrong_version(
            &text[version.span()],
            version.get_ref().type_str(),
            FORMAT_VERSION
        )
    );
    serde_path_to_error::deserialize(toml::de::Deserializer::from(table)).map_err(|error| {
        let line = line_at(text, error.inner().span().map_or(0, |span| span.start));
        anyhow!(
            "line {line}: {}, in `{}`",
            error.inner().message(),
            error.path()
        )
    })
}

/// Lets keys have any letter case, and refuses the infinities and NaNs that TOML allows. The parser
/// bounds the depth.
fn normalize_table(table: &mut DeTable, text: &str) -> Result<()> {
    for (mut key, mut value) in std::mem::take(table) {
        *key.get_mut() = key.get_ref().to_lowercase().into();
        normalize_value(key.get_ref(), &mut value, text)?;
        ensure!(
            !table.contains_key(&key),
            "line {}: `{key}` is set twice",
            line_at(text, key.span().start)
        );
        table.insert(key, value);
    }
    Ok(())
}

fn normalize_value(key: &str, value: &mut Spanned<DeValue>, text: &str) -> Result<()> {
    let offset = value.span().start;
    match value.get_mut() {
        DeValue::Table(table) => normalize_table(table, text),
        // serde would silently drop the surplus numbers, and no list here has more than three.
        DeValue::Array(values)
            if values.len() > 3
                && values
                    .iter()
                    .all(|v| v.get_ref().is_integer() || v.get_ref().is_float()) =>
        {
            bail!(
                "line {}: the list has too many numbers, in `{key}`",
                line_at(text, offset)
            )
        }
        DeValue::Array(values) => {
            for value in values.iter_mut() {
                normalize_value(key, value, text)?;
            }
            Ok(())
        }
        DeValue::Float(number) if !number.as_str().parse().is_ok_and(f64::is_finite) => {
            bail!(
                "line {}: {number} is not a finite number, in `{key}`",
                line_at(text, offset)
            )
        }
        _ => Ok(()),
    }
}

/// An anticlockwise rotation about axis 0, 1 or 2. It uses `libm`, so that every machine bakes the
/// same bits.
fn turn(axis: usize, angle_deg: f64) -> DMat3 {
    let (sin, cos) = libm::sincos((angle_deg % 360.0).to_radians());
    let [along, first, second] = [0, 1, 2].map(|offset| Vec3::AXES[(axis + offset) % 3]);
    let mut columns = [
        along,
        first * cos + second * sin,
        second * cos - first * sin,
    ];
    columns.rotate_right(axis);
    DMat3::from_cols(columns[0], columns[1], columns[2])
}

impl Placement {
    fn transform(&self) -> DAffine3 {
        let upright = match self.up {
            Some(Up::Z) => DMat3::from_cols(Vec3::X, Vec3::NEG_Z, Vec3::Y),
            Some(Up::Y) | None => DMat3::IDENTITY,
        };
        let scale = match self.scale.unwrap_or(Scale::Even(1.0)) {
            Scale::Even(scale) => Vec3::splat(scale),
            Scale::PerAxis(scale) => scale.into(),
        };
        let [x, y, z] = [0, 1, 2].map(|axis| turn(axis, self.rotation_deg[axis]));
        DAffine3::from_mat3_translation(
            y * x * z * DMat3::from_diagonal(scale) * upright,
            self.position,
        )
    }
}

impl Reader<'_> {
    fn place(&mut self, placement: &Placement, collector: &mut Collector) -> Result<()> {
        let Placement {
            file,
            exclude,
            heightmap,
            ..
        } = placement;
        ensure!(
            exclude.len() <= MAX_EXCLUSIONS,
            "{file}: `exclude` may have up to {MAX_EXCLUSIONS} patterns"
        );
        let path = &named_by(self.path, file);
        let transform = placement.transform();
        let exclusions = Exclusions::new(exclude);
        let model = Model {
            path,
            transform,
            exclusions,
            heightmap: heightmap.as_ref(),
        };
        let warnings = self
            .files
            .read(path)
            .and_then(|bytes| formats::read(&model, bytes, self.files, collector));
        let warnings = warnings.with_context(|| path.display().to_string())?;
        self.warnings
            .extend(warnings.iter().map(|warning| format!("{file}: {warning}")));
        Ok(())
    }

    fn platform_mesh(&mut self, model: &Placement) -> Result<Mesh> {
        let mut collector = Collector::default();
        self.place(model, &mut collector)?;
        let (geometry, _) = collector.finish();
        ensure!(
            geometry.terrains.is_empty(),
            "a heightmap cannot be a platform"
        );
        let mut mesh = Mesh::default();
        for triangle in crate::triangles::of_geometry(&geometry) {
            mesh.push_face(&triangle);
        }
        Ok(mesh)
    }

    fn platform(&mut self, entry: PlatformEntry) -> Result<Platform> {
        let PlatformEntry {
            size_m,
            model,
            waypoints,
            speed_m_s,
            pause_s,
            is_loop,
            turn_deg_s,
            phase_s,
        } = entry;
        let mut mesh = Mesh::default();
        match (size_m, model) {
            (Some(size_m), None) => {
                ensure!(
                    size_m.min_element() > 0.0,
                    "`size_m` must be positive along every axis"
                );
                mesh.push_box(Bounds {
                    min: size_m / -2.0,
                    max: size_m / 2.0,
                });
            }
            (None, Some(model)) => mesh = self.platform_mesh(&model)?,
            _ => bail!("it needs either `size_m` or `model`"),
        }
        Ok(Platform {
            mesh,
            waypoints,
            speed_m_s,
            pause_s,
            is_loop,
            turn_deg_s,
            phase_s,
        })
    }
}
