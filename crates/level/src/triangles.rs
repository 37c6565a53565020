//! These iterators present meshes and terrains as triangles in world space.

use throng_collision::{Geometry, Mesh, Terrain, Vec3};

pub(crate) type Triangle = [Vec3; 3];

/// The vector along the triangle's normal, by the right-hand rule, whose length is the triangle's
/// area.
pub(crate) fn area_vector([a, b, c]: Triangle) -> Vec3 {
    (b - a).cross(c - a) / 2.0
}

pub(crate) fn of_mesh(mesh: &Mesh) -> impl Iterator<Item = Triangle> {
    mesh.triangles
        .iter()
        .map(|corners| corners.map(|index| mesh.vertex(index)))
}

pub(crate) fn of_terrain(terrain: &Terrain) -> impl Iterator<Item = Triangle> {
    let rows = terrain.samples_along_z as usize;
    let sample = move |column: usize, row: usize| {
        let height_m = f64::from(terrain.heights_m[column * rows + row]);
        terrain.origin
            + Vec3::new(
                column as f64 * terrain.cell_m[0],
                height_m,
                row as f64 * terrain.cell_m[1],
            )
    };
    (1..terrain.samples_along_x()).flat_map(move |column| {
        (1..rows).flat_map(move |row| {
            let along_x = sample(column, row - 1);
            let along_z = sample(column - 1, row);
            [
                [sample(column - 1, row - 1), along_z, along_x],
                [along_z, sample(column, row), along_x],
            ]
        })
    })
}

pub(crate) fn of_geometry(geometry: &Geometry) -> impl Iterator<Item = Triangle> {
    geometry
        .meshes
        .iter()
        .flat_map(of_mesh)
        .chain(geometry.terrains.iter().flat_map(of_terrain))
}
