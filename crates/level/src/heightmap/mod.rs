//! The heightmap importer turns PNG and RAW files into terrains.

mod image;
mod layout;
mod png_file;
mod raw;
mod settings;
pub(crate) mod tiles;

pub(crate) use image::Scale;
pub(crate) use settings::Settings;

use crate::limits::Limits;
use anyhow::{Result, ensure};
use image::Image;
use throng_collision::{Terrain, Vec3};

pub(crate) const EXTENSIONS: [&str; 5] = ["png", "raw", "r32", "r16", "r8"];

/// Reads a heightmap as a terrain centred on the origin. Seen from above with −Z ahead, the terrain
/// looks like the image.
pub(crate) fn read(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<Terrain> {
    let image = read_image(bytes, extension, settings, limits, warnings)?;
    let Scale {
        size_m,
        cell_m,
        mut height_m,
        is_stated,
        ..
    } = image.scale(settings)?;
    if !is_stated {
        height_m = settings.shared_height_m.unwrap_or(height_m);
        warnings.push(format!(
            "a heightmap has no scale of its own, so it is taken as size_m = {size_m:?} and height_m = {height_m:.2}; \
             a world file can set others"
        ));
    }
    let Image { columns, rows, .. } = image;
    let [x_m, z_m] = size_m;
    let sample = |index: usize| {
        let row = if settings.flip_rows {
            rows - 1 - index % rows
        } else {
            index % rows
        };
        (image.share(index / rows, row) * height_m) as f32
    };
    let heights_m = (0..columns * rows).map(sample).collect();
    Ok(Terrain {
        origin: Vec3::new(x_m, 0.0, z_m) / -2.0,
        cell_m,
        samples_along_z: rows as u32,
        heights_m,
    })
}

/// Finds a heightmap's scale without building its terrain. Warnings are left to [`read`].
pub(crate) fn measure(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
) -> Result<Scale> {
    read_image(bytes, extension, settings, limits, &mut Vec::new())?.scale(settings)
}

fn read_image(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<Image> {
    if extension != "png" {
        return raw::read(bytes, extension, settings, limits, warnings);
    }
    ensure!(
        settings.samples.is_none()
            && settings.sample_type.is_none()
            && settings.big_endian != Some(true),
        "`samples`, `sample_type` and `big_endian` are for RAW files"
    );
    png_file::read(bytes, limits, warnings)
}
